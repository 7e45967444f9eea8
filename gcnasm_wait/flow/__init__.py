"""The graph toolkit: the solver, the backward walk and the loop tree."""
