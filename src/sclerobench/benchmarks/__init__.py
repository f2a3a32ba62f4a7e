"""Running, recording, comparing and gating contenders."""
