"""What is lost if pods go."""
