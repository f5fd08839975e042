//! Puts real code in front of the model and records a trace.
