# Prints client, first and last time, and clicks. Half an hour's pause ends a visit.
BEGIN { FS = OFS = "\t" }
clicks && ($1 != client || $2 - last > 1800) { print client, first, last, clicks; clicks = 0 }
!clicks++ { client = $1; first = $2 }
{ last = $2 }
END { if (clicks) print client, first, last, clicks }
