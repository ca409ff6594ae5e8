"""From results to alerts: finding changes, grouping them by cause, and what people say of them."""
