"""Working out what caused a change: the suspects, the control devices and the reasoning."""
