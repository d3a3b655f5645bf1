"""What outlives a request, for ways of writing it that the cases do not show."""

import pytest

from harness import findings, write_app

HEAD = r"""<?php
namespace App;
use Illuminate\Container\Attributes\{Singleton, RouteParameter};
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\{Auth, Bus, Cache, Event, View};
class Keeps { function __construct(private Request $request) {} }
class Holds { function __construct(private $value = null) {} }
"""
SHARE = "$this->app->singleton(Keeps::class);"


def app(register="", boot="", more="", members="", provider=""):
    return {
        "composer.json": '{"require": {"laravel/framework": "^12.0", "laravel/octane": "^2.0"}}',
        "app/Code.php": f"""{HEAD}{more}
            class P extends \\Illuminate\\Support\\ServiceProvider {provider} {{ {members}
                function register() {{ {register} }} function boot() {{ {boot} }} }}""",
    }


USER = "class User { function __construct(private Keeps $keeps) {} function handle($event) {} }"
# fmt: off
CAPTURES = {
    "bind with shared": (app("$this->app->bind(Keeps::class, null, true);", "app(Keeps::class);"), "blank"),
    "a closure keyed by its return type": (app("$this->app->singleton(fn (): Holds => new Holds(request()));"), "latent"),
    "an alias": (app(SHARE + "$this->app->alias(Keeps::class, 'keeps');", "app('keeps');"), "blank"),
    "a booted callback": (app(SHARE, "$this->app->booted(fn () => app(Keeps::class));"), "blank"),
    "a provider's helper method": (app(SHARE, "$this->warm();", members="private function warm() { resolve(Keeps::class); }"), "blank"),
    "a dependency of something built at boot": (app(SHARE, "app(User::class);", USER), "blank"),
    "a subscriber": (app(SHARE, "Event::subscribe(User::class);", USER), "blank"),
    "the top of a routes file": (app(SHARE) | {"routes/web.php": "<?php app(App\\Keeps::class);"}, "blank"),
    "an object handed to the dispatcher": (app("", "Event::listen('a', [new Keeps(request()), 'b']);"), "blank"),
    "a buffer that a callback fills during a request": (app(
        "$this->app->singleton(Buffer::class);",
        "Event::listen('a', fn () => $this->app->make(Buffer::class)->add(request()->ip()));",
        "class Buffer { private $rows = []; function __construct() {} function add($row) { $this->rows[] = $row; } }"), None),
    "an object shared with views": (app("", "View::share('a', new Holds(auth()->user()));"), "blank"),
    "a setter in a factory": (
        app("$this->app->singleton(S::class, fn () => tap(new S, fn ($s) => $s->set(request()->ip())));", "",
            "class S { private $v; function set($v) { $this->v = $v; } }"), "latent"),
    "a value inside an array": (app("$this->app->singleton(Holds::class, fn () => new Holds(['ip' => trim(request()->ip())]));"), "latent"),
    "a parent's constructor": (app("$this->app->singleton(C::class);", "", "class C extends Keeps {}"), "latent"),
    "a route parameter": (app("", "", "#[Singleton] class C { function __construct(#[RouteParameter('a')] private $a) {} }"), "latent"),
    "an observer": (app(SHARE, "Order::observe(User::class);", USER), "leak"),
    "a listed listener": (app(SHARE, "", USER, "protected $listen = ['a' => [User::class]];"), "leak"),
    "a discovered listener": (
        app(SHARE) | {"app/Listeners/L.php": "<?php namespace App\\Listeners; class L { function __construct(\\App\\Keeps $k) {} function handle(E $e) {} }"},
        "leak"),
    "a provider's container in a callback": (app(SHARE, "View::composer('*', fn () => $this->app->make(Keeps::class));"), "leak"),
    "a cache driver": (app("", "Cache::extend('a', fn () => Cache::repository(new Keeps(request())));"), "leak"),
    "a job run in-process once boot has resolved the bus": (
        app(SHARE, "Bus::map([]);", "class J { function handle(Keeps $keeps) {} } class R { function a() { dispatch_sync(new J); } }"), "leak"),
    "a property set only when empty": (
        app("$this->app->singleton(S::class);", "app(S::class);",
            "class S { private $u; function u() { if (! $this->u) { $this->u = Auth::user(); } return $this->u; } }"), "leak"),
    "only in the console": (app(SHARE, "if ($this->app->runningInConsole()) { app(Keeps::class); }"), "latent"),
    "make with parameters": (app(SHARE, "$this->app->make(Keeps::class, ['a' => 1]);"), "latent"),
    "the concrete class of a shared interface": (
        app("$this->app->singleton(I::class, Keeps::class);", "app(Keeps::class);", "interface I {}"), "latent"),
    "a queued listener": (
        app(SHARE, "Event::listen('a', Q::class);", "class Q implements ShouldQueue { function __construct(Keeps $k) {} }"), "latent"),
    "a deferred provider": (app(SHARE, "app(Keeps::class);", provider="implements \\Illuminate\\Contracts\\Support\\DeferrableProvider"), "latent"),
    "once": (app("$this->app->singleton(Holds::class, fn () => new Holds(once(fn () => request())));", "app(Holds::class);"), None),
    "the URL generator": (
        app("$this->app->singleton(S::class);", "app(S::class);", "class S { function __construct(private \\Illuminate\\Routing\\UrlGenerator $u) {} }"), None),
    "a setter that every request calls": (
        app("$this->app->singleton(S::class);", "app(S::class);", "class S { private $u; function set(Request $r) { $this->u = $r; } }"), None),
    "an application's own class called Request": (
        app("$this->app->singleton(Http\\S::class);") | {"app/Http/S.php": "<?php namespace App\\Http; class Request {} class S { function __construct(private Request $r) {} }"},
        None),
}
STATICS = {
    "a static variable": ("function a() { static $u = null; return $u ??= request()->user(); }", "error"),
    "a check before the write": ("static $u; function a() { if (static::$u === null) { static::$u = auth()->id(); } }", "error"),
    "a cache keyed by the user": ("static $u = []; function a() { return self::$u[auth()->id()] ??= auth()->user(); }", "warning"),
    "a write that only some requests make": ("static $u; function a(Request $r) { if ($r->has('a')) { self::$u = $r->input('a'); } }", "warning"),
    "a write that every request makes": ("static $u; function a(Request $r) { self::$u = $r->input('a'); }", None),
    "nothing from the request": ("static $u; function a(Request $r) { return self::$u ??= config('app.name'); }", None),
}
# fmt: on


@pytest.mark.parametrize("name", CAPTURES)
def test_captured_requests(name, tmp_path):
    files, outcome = CAPTURES[name]
    words = {"blank": "a blank request", "leak": "someone else's request", "latent": "right today"}
    found = findings(write_app(tmp_path, files), rule="singleton-captures-request")
    assert [(f["severity"], words[outcome or "latent"] in f["message"]) for f in found] == (
        [("warning" if outcome == "latent" else "error", True)] if outcome else []
    )


@pytest.mark.parametrize("name", STATICS)
def test_statics(name, tmp_path):
    members, severity = STATICS[name]
    found = findings(write_app(tmp_path, app(more=f"class S {{ {members} }}")), rule="static-request-state")
    assert [f["severity"] for f in found] == ([severity] if severity else [])


@pytest.mark.parametrize(
    ("files", "is_on"),
    [
        (
            {"composer.json": '{"require-dev": {"laravel/octane": "^2.0"}}', "config/octane.php": "<?php return [];"},
            False,
        ),
        ({"composer.json": "{}", "Procfile": "web: php artisan octane:frankenphp"}, True),
        ({"composer.json": "{}", "vapor.yml": "environments:\n  production:\n    octane: true\n"}, True),
        ({"composer.json": "{}", "horizon-lint.toml": "octane = true"}, True),
        ({"horizon-lint.toml": "octane = false"}, False),
    ],
)
def test_detection(files, is_on, tmp_path):
    assert len(findings(write_app(tmp_path, app(SHARE) | files), rule="singleton-captures-request")) == is_on


def test_a_costly_helper_does_not_end_the_boot(tmp_path):
    loops = "for ($a = 0; $a < 60; $a++) for ($b = 0; $b < 60; $b++) for ($c = 0; $c < 60; $c++) $n = $a + $b + $c;"
    files = app(SHARE, "Scan::run(); app(Keeps::class);", f"class Scan {{ static function run() {{ {loops} }} }}")
    folder = write_app(tmp_path, files)
    assert [f["severity"] for f in findings(folder, rule="singleton-captures-request")] == ["error"]
    assert findings(folder, rule="unreadable-source") == []


def test_a_long_loop_in_a_factory_does_not_hide_what_it_keeps(tmp_path):
    loops = "foreach (range(1, 900) as $a) foreach (range(1, 900) as $b) $n = $a + $b;"
    folder = write_app(
        tmp_path, app(f"$this->app->singleton('a', function () {{ {loops} return new Holds(request()); }});")
    )
    assert [f["rule"] for f in findings(folder)] == ["singleton-captures-request"]


@pytest.mark.parametrize(("listens", "count"), [("S::flush();", 0), ("", 1)])
def test_a_static_that_a_trait_resets(listens, count, tmp_path):
    files = app(
        more="""trait Flushes { static function flush() { static::$id = null; } }
        class S { use Flushes; static $id; static function id() { return static::$id ??= Auth::id(); } }"""
    ) | {
        "app/Reset.php": f"<?php namespace App; Event::listen(\\Laravel\\Octane\\Events\\RequestReceived::class, function () {{ {listens} }});"
    }
    assert len(findings(write_app(tmp_path, files), rule="static-request-state")) == count
