"""From a workload to its cheapest plan, and the cost, accuracy and validity of any plan."""
