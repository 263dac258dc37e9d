"""Side constraints: link flows may not exceed their caps."""
