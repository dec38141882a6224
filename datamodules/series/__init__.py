"""Long tables with time stamps, as arrays of groups, periods and cells. None of this needs Lightning."""
