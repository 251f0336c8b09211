"""udp and udp-async deliver whole messages whatever befalls their datagrams, and count the cost."""
import layers

PLAIN = ["udp", "udp:wait=block,if=lo,datagram=1472,buffer=64kb"]


def test_two_ranks_conform(skampi, build):
    run = skampi(layers.suite(PLAIN), "--validate", *layers.plugin(build))
    layers.assert_conforms(run, PLAIN)
