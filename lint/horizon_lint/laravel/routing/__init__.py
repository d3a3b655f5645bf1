"""Where each piece of queued work goes. Each kind of work has a module, and an order of precedence of its own."""
