"""A CDS Hooks service: a card about screening when a chart opens. It makes no request of its own."""
