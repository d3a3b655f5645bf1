"""Where work goes, for ways of writing it that the cases do not show."""

import json

import pytest

from harness import cli, findings, job, on_queue, routes, write_app

IMPORTS = r"""
use Illuminate\Broadcasting\Channel;
use Illuminate\Bus\{Batchable, Queueable as BusQueueable};
use Illuminate\Contracts\Broadcasting\ShouldBroadcast;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Queue\Queueable;
use Illuminate\Mail\Mailable;
use Illuminate\Notifications\Notification;
use Illuminate\Queue\Attributes as At;
use Illuminate\Support\Facades\{Artisan, Broadcast, Bus, DB, Event, Mail, Queue, Schedule};
use Illuminate\Support\ServiceProvider;
"""
JOBS = """
class A implements ShouldQueue { use Queueable, Batchable; }
class B implements ShouldQueue { use Queueable, Batchable; function __construct() { $this->onQueue('b'); } }
"""
LONG = {
    "config/queue.php": """<?php return ['default' => 'redis', 'connections' => [
        'redis' => ['driver' => 'redis', 'queue' => 'default', 'retry_after' => 90],
        'long' => ['driver' => 'redis', 'queue' => 'slow', 'retry_after' => 900]]];"""
}


def code(text):
    return {"app/Code.php": f"<?php\nnamespace App;\n{IMPORTS}{JOBS}{text}\n"}


def run(body, more=""):
    return code(f"{more}\nclass Run {{ function __invoke($request) {{ {body} }} }}")


def laravel(version, *packages):
    required = {"laravel/framework": version, "laravel/horizon": "^5.30"} | dict.fromkeys(packages, "*")
    return {"composer.json": json.dumps({"require": required})}


def sent(folder):
    found = (route for route in routes(folder)["routes"] if route["sent"])
    return {
        f"{(r['class'] or '?').rpartition('\\')[2]} {r['connection'] or '?'}:{r['queue'] or '?'}".replace("redis:", "")
        for r in found
    }


NOTE = "class N extends Notification implements ShouldQueue { use BusQueueable; %s }"
MAIL = "class M extends Mailable implements ShouldQueue { use BusQueueable; }"
# fmt: off
ROUTES = {
    "one condition decides queue and connection together": (
        run("$job = new A; if ($request->big()) { $job->onConnection('long')->onQueue('x'); } dispatch($job);") | LONG,
        {"A long:x", "A default"}),
    "an early return in a constructor": (
        run("C::dispatch($request->a, $request->b);", """class C implements ShouldQueue { use Queueable;
            function __construct($a, $b) { if ($a) { if ($b) { $this->onQueue('x'); return; } } $this->onQueue('y'); } }"""),
        {"C x", "C y"}),
    "an arm that throws gives no route": (
        run("if ($request->a) { $q = 'x'; } elseif ($request->b) { $q = 'y'; } else { throw new \\Exception; } A::dispatch()->onQueue($q);"),
        {"A x", "A y"}),
    "a null arm that a condition rules out": (
        run("$name = match ($request->a) { 1 => 'x', 2 => 'y', default => null }; if ($name) { A::dispatch()->onQueue($name); }"),
        {"A x", "A y"}),
    "a guard with two reasons": (
        run("$queue = $request->a ? 'x' : ''; if ($queue === '' || $request->b) { return; } A::dispatch()->onQueue($queue);"),
        {"A x"}),
    "a switch": (
        run("switch ($request->a) { case 1: $q = 'x'; break; case 2: default: $q = 'y'; } A::dispatch()->onQueue($q);"),
        {"A x", "A y"}),
    "a lookup table": (run("A::dispatch()->onQueue(['a' => 'x', 'b' => 'y'][$request->a]);"), {"A x", "A y"}),
    "onQueue(null) erases a choice": (run("B::dispatch()->onQueue(null);"), {"B default"}),
    "when": (run("A::dispatch()->when($request->a, fn ($p) => $p->onQueue('x'));"), {"A x", "A default"}),
    "tap": (run("dispatch(tap(new A, fn ($job) => $job->onQueue('x')));"), {"A x"}),
    "tap with no callback": (run("dispatch(tap(new A)->onQueue('x'));"), {"A x"}),
    "a factory in another class": (
        run("dispatch(F::make()->onQueue('x'));", "class F { static function make() { return new A; } }"), {"A x"}),
    "a factory whose result is mailed": (
        run("Mail::to('a')->send((new F)->make());", MAIL + "class F { function make() { return (new M)->onQueue('x'); } }"),
        {"M x"}),
    "a helper that is given the queue": (
        code("class S { function a() { $this->send('x'); $this->send('y'); } private function send($to) { A::dispatch()->onQueue($to); } }"),
        {"A x", "A y"}),
    "a helper that is given the job": (
        code("class S { function a() { $this->send(new A); } function send($job) { dispatch($job)->onQueue('x'); } }"),
        {"A x"}),
    "a helper that is given the class": (
        code(NOTE % "" + "class S { function a($u) { $this->tell($u, N::class); } function tell($u, $c) { $u->notify(new $c); } }"),
        {"N default"}),
    "a helper that returns the pending dispatch": (
        code("class S { function a() { $this->start()->onQueue('x'); } function start() { return A::dispatch(); } }"),
        {"A x"}),
    "an injected service names the queue": (
        code("class L { function name() { return 'x'; } } class S { function __construct(private L $l) {} function a() { A::dispatch()->onQueue($this->l->name()); } }"),
        {"A x"}),
    "a property of the sender": (
        code("class S { protected $lane = 'x'; function a() { A::dispatch()->onQueue($this->lane); } }"), {"A x"}),
    "a property that another method changes": (
        code("class S { protected $lane = 'x'; function b($v) { $this->lane = $v; } function a() { A::dispatch()->onQueue($this->lane); } }"),
        {"A ?"}),
    "each subclass names its own queue": (
        code("""abstract class P { abstract function lane(); function a() { A::dispatch()->onQueue($this->lane()); } }
            class C extends P { function lane() { return 'x'; } } class D extends P { function lane() { return 'y'; } }"""),
        {"A x", "A y"}),
    "a subclass makes the event": (
        code("""class E implements ShouldBroadcast {} abstract class P { abstract function made(); function a() { broadcast($this->made()); } }
            class C extends P { function made() { return new E; } }"""),
        {"E default"}),
    "a job passes on its own queue": (
        run("C::dispatch()->onQueue('x');", "class C implements ShouldQueue { use Queueable; function handle() { A::dispatch()->onQueue($this->queue); } }"),
        {"C x", "A x"}),
    "a class chosen at run time": (
        run("$class = $request->a ? A::class : B::class; $class::dispatch();"), {"A default", "B b"}),
    "a loop over enum cases": (
        run("foreach (L::cases() as $l) { if ($l === L::Z) { continue; } A::dispatch()->onQueue($l); }",
            "enum L: string { case X = 'x'; case Y = 'y'; case Z = 'z'; }"),
        {"A x", "A y"}),
    "a method of an enum that run time picks": (
        code("enum L { case X; case Y; function big() { return $this === self::X; } } class S { function a(L $l) { if ($l->big()) { A::dispatch(); } } }"),
        {"A default"}),
    "a flag that a loop sets": (
        run("$first = true; foreach ($request->all() as $x) { if (! $first) { A::dispatch(); } $first = false; }"),
        {"A default"}),
    "jobs gathered through a reference": (
        run("$jobs = []; $request->each(function ($x) use (&$jobs) { $jobs[] = new B; }); Bus::batch($jobs)->onQueue('x')->dispatch();"),
        {"B x"}),
    "jobs pushed onto a collection": (
        run("$all = collect(); foreach ($request->all() as $x) { $all->push(new B); } Bus::batch($all->all())->onQueue('x')->dispatch();"),
        {"B x"}),
    "jobs from a query, in chunks": (
        run("$request->get()->map(fn ($x) => new B)->chunk(5)->each(fn ($part) => Bus::batch($part)->onQueue('x')->dispatch());"),
        {"B x"}),
    "jobs from array_map and array_merge": (
        run("Bus::batch(array_merge([new A], array_map(fn () => new B, $request->all())))->onQueue('x')->dispatch();"),
        {"A x", "B x"}),
    "a collection that a callback fills": (
        run("$ids = collect(); $request->each(function ($x) use ($ids) { $ids->push($x); }); if ($ids->count() > 0) { A::dispatch(); }"),
        {"A default"}),
    "jobs from a generator": (
        code("class S { function all() { yield new A; yield new B; } function a() { Bus::batch($this->all())->onQueue('x')->dispatch(); } }"),
        {"A x", "B x"}),
    "jobs added to a pending batch": (
        run("$b = Bus::batch([])->onQueue('x'); foreach ($request->all() as $x) { $b->add(new B); } $b->dispatch();"), {"B x"}),
    "jobs added to a batch that has been sent": (
        run("$b = Bus::batch([])->onQueue('x')->dispatch(); $b->add([new B]);"), {"B x"}),
    "a batch's callbacks send more": (
        run("Bus::batch([new A])->then(fn () => B::dispatch())->onQueue('x')->dispatchAfterResponse();"), {"A x", "B b"}),
    "a closure in a chain": (run("Bus::chain([new B, function () {}])->onQueue('x')->dispatch();"), {"B b", "Closure x"}),
    "a chain's connection": (run("Bus::chain([new A, new B])->onConnection('long')->dispatch();") | LONG, {"A long:slow", "B long:b"}),
    "a batch's queue beats its chain's": (
        run("Bus::chain([Bus::batch([new A])->onQueue('x')])->onQueue('y')->dispatch();"), {"A x"}),
    "but not before 12.37": (
        run("Bus::chain([Bus::batch([new A])->onQueue('x')])->onQueue('y')->dispatch();") | laravel("^11.0"), {"A y"}),
    "Bus::bulk": (run("Bus::bulk([new A, new B]);") | laravel("^13.0"), {"A default", "B b"}),
    "the queue from the container": (run("app('queue')->connection('long')->push(new B);") | LONG, {"B long:slow"}),
    "an aliased facade and function": (
        {"app/Other.php": "<?php use Illuminate\\Support\\Facades\\Bus as Q; use function dispatch as send; Q::dispatch(new App\\A); send(new App\\B);"} | code(""),
        {"A default", "B b"}),
    "a job from the container": (run("dispatch(app(B::class));"), {"B b"}),
    "a job with its own queue method": (
        run("C::dispatch();", "class C implements ShouldQueue { use Queueable; function queue($queue, $job) {} }"), {"C ?"}),
    "a parent that is not in the repository": (
        run("dispatch(new C);", "class C extends \\Acme\\Base implements ShouldQueue {}"), {"C ?"}),
    "a job that sends itself again": (
        run("", "class C implements ShouldQueue { use Queueable; function handle() { self::dispatch()->onQueue('x'); dispatch(new static)->onQueue('y'); } }"),
        {"C x", "C y"}),
    "an anonymous class": (
        code("return new class { function up() { dispatch(new class implements ShouldQueue { use Queueable; })->onQueue('x'); } };"),
        {"class@anonymous x"}),
    "a channel missing from viaQueues keeps the notification's queue": (
        run("$request->notify((new N)->onQueue('x'));", NOTE % "function via() { return ['mail', 'slack']; } function viaQueues() { return ['mail' => 'm']; }"),
        {"N m", "N x"}),
    "but goes to default before 12.37": (
        run("$request->notify((new N)->onQueue('x'));", NOTE % "function via() { return ['mail', 'slack']; } function viaQueues() { return ['mail' => 'm']; }")
        | laravel("^11.0"),
        {"N m", "N default"}),
    "an unqueued notification's broadcast message": (
        run("$request->notify(new N);", """class N extends Notification { function via() { return ['broadcast']; }
            function toBroadcast() { return (new \\Illuminate\\Notifications\\Messages\\BroadcastMessage([]))->onQueue('x'); } }"""),
        {"N x"}),
    "a delayed notification": (run("$request->notify((new N)->delay(5)->locale('de')->onQueue('x'));", NOTE % ""), {"N x"}),
    "a mailer by name": (run("Mail::mailer('a')->to('b')->queue((new M)->subject('c')->onQueue('x'));", MAIL), {"M x"}),
    "an anonymous broadcast": (run("Broadcast::on('a')->as('b')->send(); Broadcast::on('c')->sendNow();"), {"AnonymousEvent default"}),
    "a model's events": (
        code("class E implements ShouldBroadcast { public $queue = 'x'; } class O { protected $dispatchesEvents = ['saved' => E::class]; }"), {"E x"}),
    "a queued observer": (
        {"app/Boot.php": "<?php App\\Order::observe(App\\Watch::class);"} | code("class Watch implements ShouldQueue { public $queue = 'x'; function created($o) {} }"),
        {"Watch x"}),
    "the attribute beats onQueue in 13.0": (
        run("C::dispatch()->onQueue('y');", "#[At\\Queue('x')] class C implements ShouldQueue { use Queueable; }") | laravel("13.2.0"), {"C x"}),
    "a forward to another connection": (
        run("B::dispatch();", "class P extends ServiceProvider { function boot() { Queue::forward('b', 'x', 'long'); } }") | laravel("^13.0") | LONG,
        {"B long:x"}),
    "a route does not reach a batch": (
        run("Bus::batch([new A])->dispatch();", "class P extends ServiceProvider { function boot() { Queue::route(A::class, 'x'); } }") | laravel("^13.0"),
        {"A default"}),
    "a module's config": (
        run("A::dispatch()->onQueue(config('billing.queue'));") | {"Modules/Billing/config/config.php": "<?php return ['queue' => 'x'];"}, {"A x"}),
    "config that a provider merges": (
        run("A::dispatch()->onQueue(config('shop.queue'));", "class P extends ServiceProvider { function register() { $this->mergeConfigFrom(__DIR__.'/../p/s.php', 'shop'); } }")
        | {"p/s.php": "<?php return ['queue' => 'x'];"},
        {"A x"}),
    "config that a package may supply": (run("A::dispatch()->onQueue(config('acme.queue'));") | laravel("^12.0", "acme/acme"), {"A ?"}),
    "a health check": (
        run("\\Spatie\\Health\\Checks\\Checks\\QueueCheck::new()->onQueue(['x', 'y']);") | laravel("^12.0", "spatie/laravel-health"),
        {"HealthQueueJob x", "HealthQueueJob y"}),
    "a tenancy pipeline": (
        run("\\Stancl\\JobPipeline\\JobPipeline::make([B::class])->send(fn () => 1)->shouldBeQueued(true, 'x');") | laravel("^12.0", "stancl/tenancy"),
        {"JobPipeline x"}),
    "a chunked import": (
        run("\\Excel::import(new I, 'f');", "class I implements ShouldQueue, \\Maatwebsite\\Excel\\Concerns\\WithChunkReading { public $queue = 'x'; }")
        | laravel("^12.0", "maatwebsite/excel"),
        {"I default", "I x"}),
    "an export that is only downloaded": (
        run("\\Excel::download(new I, 'f');", "class I implements ShouldQueue {}") | laravel("^12.0", "maatwebsite/excel"), set()),
    "Cashier's payment notification": (
        code("") | {"config/cashier.php": "<?php return ['payment_notification' => 'N'];"} | laravel("^12.0", "laravel/cashier"),
        {"ConfirmPayment default"}),
    "a model's own Scout queue": (
        code("class O { use \\Laravel\\Scout\\Searchable; function syncWithSearchUsingQueue() { return 'x'; } }")
        | {"config/scout.php": "<?php return ['queue' => true];"} | laravel("^12.0", "laravel/scout"),
        {"O x"}),
    "an action in a chain": (
        run("Bus::chain([C::makeJob(), new A])->onQueue('x')->dispatch();", "class C { use \\Lorisleiva\\Actions\\Concerns\\AsAction; }")
        | laravel("^12.0", "lorisleiva/laravel-actions"),
        {"C x", "A x"}),
    "a class of the application's own with __callStatic": (
        run("Cron::job(new A, 'hourly');", "class Cron { static function __callStatic($name, $given) { Schedule::$name(array_shift($given)); } }"),
        {"A default"}),
    "a class of the application's own with __call": (
        run("(new Cron)->job(new A, 'hourly');", "class Cron { function __call($name, $given) { dispatch($given[0])->onQueue($name); } }"),
        {"A job"}),
    "an action whose base class is not abstract": (
        run("C::dispatch()->onQueue('x');", "class Base { use \\Lorisleiva\\Actions\\Concerns\\AsAction; }")
        | {"app/C.php": "<?php namespace App; class C extends Base {}"} | laravel("^12.0", "lorisleiva/laravel-actions"),
        {"C x"}),
    "a workflow's activity": (
        code("class Base extends \\Workflow\\Activity { public $queue = 'x'; }") | laravel("^12.0", "laravel-workflow/laravel-workflow"),
        {"Base x"}),
    "shards that a loop counts": (
        run("for ($n = 0; $n < 12; $n++) { A::dispatch()->onQueue(\"s$n\"); }"), {f"A s{n}" for n in range(12)}),
    "a loop too long to count": (
        run("for ($n = 0; $n < 9999; $n++) { A::dispatch($n); } B::dispatch()->onQueue(\"s$n\");"), {"A default", "B ?"}),
    "a facade of the application's own": (
        run("Cron::job(new A, 'hourly');", """class Planner { function job($job, $when) { dispatch($job)->onQueue('x'); } }
            class Cron extends \\Illuminate\\Support\\Facades\\Facade { static function getFacadeAccessor() { return Planner::class; } }"""),
        {"A x"}),
    "a trait that passes the queue to its own method": (
        code("trait T { function all() { $this->one('x'); } function one($queue) { A::dispatch()->onQueue($queue); } } class U { use T; }"),
        {"A x"}),
    "a batch that is returned once it has been sent": (
        run("(new S)->all(); (new S)->id();", """class S {
            function all() { return Bus::batch([new A])->onQueue('x')->dispatch(); }
            function id() { return Bus::batch([new A])->onQueue('y')->dispatch()->id; } }"""),
        {"A x", "A y"}),
    "known jobs beside those that a caller gives": (
        run("(new S)->all($request->jobs());", """class S { function all($more) { Bus::batch([...$this->own(), ...$more])->onQueue('x')->dispatch(); }
            function own() { return [new A]; } }"""),
        {"A x", "? x"}),
}
# fmt: on


@pytest.mark.parametrize("name", ROUTES)
def test_routes(name, tmp_path):
    files, expected = ROUTES[name]
    assert sent(write_app(tmp_path, files)) == expected


def unread(folder, *flags):
    return {(f["queue"], f["severity"]) for f in findings(folder, *flags, rule="unsupervised-queue")}


def switched(condition):
    return job("Export", on_queue("exports")) | {
        "config/shop.php": "<?php return ['exports' => env('EXPORTS', false), 'fixed' => false];",
        "routes/web.php": f"<?php if ({condition}) {{ App\\Jobs\\Export::dispatch(); }}",
    }


def test_work_behind_a_variable_that_a_deployment_may_set_is_a_warning(tmp_path):
    assert unread(write_app(tmp_path, switched("config('shop.exports')"))) == {("exports", "warning")}
    assert unread(tmp_path, "--set", "EXPORTS=true") == {("exports", "error")}
    assert unread(tmp_path, "--set", "EXPORTS=false") == set()


def test_a_switch_made_of_two_variables_may_be_turned_on(tmp_path):
    files = switched("config('shop.on') === true") | {
        "config/shop.php": "<?php return ['on' => env('KEY', '') !== '' && env('ON')];"
    }
    assert unread(write_app(tmp_path, files)) == {("exports", "warning")}


def test_a_job_that_is_unknown_for_two_reasons_is_one_route(tmp_path):
    write_app(tmp_path, run("dispatch($request->a ? $request->b : app('c'));"))
    assert [route["queue"] for route in routes(tmp_path)["routes"] if route["sent"]] == [None]


@pytest.mark.parametrize("condition", ["config('shop.fixed')", "app()->isLocal()"])
def test_work_that_is_switched_off_for_good_is_only_listed(condition, tmp_path):
    assert unread(write_app(tmp_path, switched(condition))) == set()
    (gap,) = cli("check", tmp_path, "--format", "json").json["unresolved"]
    assert gap["what"] == "the route of Export"


def test_a_worker_that_only_a_comment_describes_leaves_a_warning(tmp_path):
    write_app(tmp_path, switched("true"))
    with (tmp_path / "config/horizon.php").open("a") as file:
        file.write("// Another server runs: php artisan queue:work redis --queue=exports\n")
    assert unread(tmp_path) == {("exports", "warning")}


def test_supervisors_that_a_provider_adds_may_read_anything(tmp_path):
    provider = """class P extends ServiceProvider { function boot() {
        foreach (DB::table('t')->get() as $t) { config(["horizon.environments.production.t{$t->id}" => []]); } } }"""
    assert unread(write_app(tmp_path, run("B::dispatch();", provider))) == set()


def test_workers_that_follow_a_placeholder_sync_are_still_judged(tmp_path):
    files = {
        "composer.json": '{"require": {"laravel/framework": "^12.0"}}',
        "config/horizon.php": None,
        ".env.example": "QUEUE_CONNECTION=sync",
        "Procfile": "worker: php artisan queue:work",
    }
    assert unread(write_app(tmp_path, run("B::dispatch();") | files)) == {("b", "error")}
    assert len(cli("check", tmp_path, "--format", "json").json["assumptions"]) == 1
