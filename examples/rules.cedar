// What no rule permits is denied. These are judged before a call reaches any sandbox.
@id("read-approved-sites")
permit (principal, action == Action::"browse_page", resource)
when { ["example.com", "playwright.dev"].contains(context.host) };

// A query is the easiest place to hide a secret. `has` keeps this from failing on other tools.
@id("no-queries")
forbid (principal, action, resource)
when { context has query && context.query != "" };
