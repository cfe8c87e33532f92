"""What the interceptor answers when somebody else asks for an eviction."""
