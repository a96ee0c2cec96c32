wick_tests(events wick_events)
