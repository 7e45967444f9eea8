"""ALU hazards: rules as tables, and their search over the control-flow graph."""
