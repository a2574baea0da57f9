"""Links one program in several layouts, and measures them on input that was never profiled."""
