"""What the service does: a request in, a response out, whatever the transport."""
