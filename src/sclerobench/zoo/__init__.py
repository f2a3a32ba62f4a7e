"""Models: the protocol, back ends, networks, training and checkpoints."""

import os

# torch reads this as it loads. Beside other busy programs, two threads that spin while they wait
# can take ten times as long as one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
