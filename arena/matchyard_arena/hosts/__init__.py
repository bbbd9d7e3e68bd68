"""What runs inside the sandbox beside a bot."""
