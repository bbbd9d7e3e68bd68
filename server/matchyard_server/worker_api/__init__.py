"""What workers call: they join, claim jobs and report them."""
