package transport

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// NoNetworkError means that a host has no address on the network asked for.
type NoNetworkError struct {
	Network string
	Has     []string
}

func (e *NoNetworkError) Error() string {
	return fmt.Sprintf("no interface is up on the network %q; there are %s", e.Network, strings.Join(e.Has, ", "))
}

type candidate struct {
	ip    netip.Addr
	speed int
}

// localIPs returns the address to bind, which is unset for all, and the
// addresses to advertise, those of the fastest links first.
func localIPs(network string) (bind netip.Addr, advertised []netip.Addr, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return bind, nil, err
	}
	subnet, _ := netip.ParsePrefix(network) // or else it names an interface
	missing := &NoNetworkError{Network: network}
	var found []candidate
	for _, link := range interfaces {
		addresses, err := link.Addrs()
		if err != nil || link.Flags&net.FlagUp == 0 {
			continue
		}
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			ip := prefix.Addr()
			if err != nil || ip.IsLinkLocalUnicast() {
				continue
			}
			missing.Has = append(missing.Has, fmt.Sprintf("%s (%s)", link.Name, prefix))
			if network == "" || network == link.Name || subnet.Contains(ip) {
				found = append(found, candidate{ip, speed(link)})
			}
		}
	}
	if len(found) == 0 {
		return bind, nil, missing
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Or(b.speed-a.speed, a.ip.BitLen()-b.ip.BitLen()) })
	if network != "" {
		return found[0].ip, []netip.Addr{found[0].ip}, nil
	}
	for i, c := range found {
		if i == 0 || !c.ip.IsLoopback() {
			advertised = append(advertised, c.ip)
		}
	}
	return bind, advertised, nil
}

// speed is a link's in Mbit/s, with loopback below one that does not say.
func speed(link net.Interface) int {
	if link.Flags&net.FlagLoopback != 0 {
		return -1
	}
	text, _ := os.ReadFile("/sys/class/net/" + link.Name + "/speed")
	megabits, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(megabits, 0)
}

// InterfaceTo names the interface through which this host reaches the first of a peer's addresses that it has a route to.
func InterfaceTo(peer Address) string {
	interfaces, _ := net.Interfaces() // with none, there is no name
	for _, ip := range peer.IPs {
		conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, peer.TCP))) // which sends nothing
		if err != nil {
			continue
		}
		own := conn.LocalAddr().(*net.UDPAddr).IP
		_ = conn.Close()
		for _, link := range interfaces {
			addresses, _ := link.Addrs()
			if slices.ContainsFunc(addresses, func(a net.Addr) bool { return a.(*net.IPNet).IP.Equal(own) }) {
				return link.Name
			}
		}
	}
	return ""
}
