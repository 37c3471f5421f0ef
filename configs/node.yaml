host: null               # this machine's address on the cluster's network; with join, null is the one that reaches the head
join: null               # HOST:PORT of the first machine; null makes this one the first, the head
port: null               # the first of 1,000 ports; null is 6379, or that of join; 0 is any free range
cpus: null               # cores to offer; null is all that are usable, and 0 is for a driver alone
