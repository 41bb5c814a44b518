# Prints client, Unix seconds and page. The time reads [17/May/2015:10:05:03 in UTC.
BEGIN { OFS = "\t" }
{
    split(substr($4, 2), t, "[/:]")
    month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", t[2]) + 2) / 3
    year = t[3] - (month < 3)
    days = 365 * year + int(year / 4) - int(year / 100) + int(year / 400) + int((153 * ((month + 9) % 12) + 2) / 5) + t[1] - 719469
    print $1, sprintf("%d", days * 86400 + t[4] * 3600 + t[5] * 60 + t[6]), $7
}
