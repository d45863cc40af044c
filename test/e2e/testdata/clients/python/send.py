import sys

from segment import analytics

errors = []
analytics.host, analytics.write_key = sys.argv[1:]
analytics.on_error = lambda error, batch: errors.append(error)

user = "zoë"
analytics.identify(user, {"plan": "pro"}, anonymous_id="visitor")
analytics.track(user, "Paid", {"total": 9.5})
analytics.page(user, name="Home", properties={"path": "/home"})
analytics.screen(user, name="Cart")
analytics.group(user, "acme", {"plan": "team"})
analytics.alias("earlier", user)
analytics.shutdown()
sys.exit(repr(errors) if errors else 0)
