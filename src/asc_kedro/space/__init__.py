"""What a fold learns of its bags before any method: a projection, predicted views and chosen tiles."""
