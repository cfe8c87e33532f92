"""Where would the replacement go?"""
