"""What a process tells its operators: traces, metrics and logs."""
