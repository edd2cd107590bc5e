"""What the tests share: real kernels, agents and front ends, and a scripted model."""
