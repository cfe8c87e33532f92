"""How is the pod replaced, and at which moments may its replacement be scheduled?"""
