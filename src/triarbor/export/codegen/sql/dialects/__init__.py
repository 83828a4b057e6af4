"""The differences between the supported databases: quoting, literals, type conversions and limits."""
