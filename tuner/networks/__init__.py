"""Networks with hand-written gradients, their optimiser, and the NumPy policy that acts.

For networks this small, autograd's bookkeeping costs more than the arithmetic, and compiling costs
more than it saves in a search that changes shapes with every trial.
"""
