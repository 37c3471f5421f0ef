host: null               # this machine's cluster address; with join, null picks the address that reaches the head
join: null               # HOST:PORT of the cluster's head node; null makes this machine the head
port: null               # the first of 1,000 ports; null is 6379, or the port in join; 0 is any free range
cpus: null               # cores to offer; null is all usable cores; 0 is for a machine that runs only the driver
device: auto             # auto offers the cards that torch can use, cuda refuses to start without one, and cpu offers none
