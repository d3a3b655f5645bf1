"""Which workers the files of a deployment start, beyond the conformance cases."""

import pytest

from harness import BASE, findings, job, on_queue, routes, write_app, write_files

WORK = "php artisan queue:work redis --queue=mail"
ONCE = f"{WORK} --stop-when-empty"
MAIL = [["mail"]]
ANY_QUEUE = [None]


def script(text, name="docker/start.sh"):
    return {name: f"#!/bin/sh\n{text}\n"}


def program(options, name="docker/supervisord.conf"):
    return {name: f"[supervisord]\nnodaemon=true\n\n[program:mail]\n{options}\n"}


def service(options, name="compose.yaml"):
    return {name: f"services:\n  mail:\n    command: {WORK}\n    {options}\n"}


def pod(arguments, kind="Deployment"):
    return f"kind: {kind}\nspec:\n  containers:\n    - name: mail\n      command: [php, artisan]\n      {arguments}\n"


def chart(name, text):
    return {"chart/Chart.yaml": "name: shop\n", f"chart/{name}": text}


STARTS_A_WORKER = {
    "gosu": script(f"exec gosu www-data {WORK} >> /var/log/mail.log 2>&1 &"),
    "runuser": script(f"runuser -u www-data -- {WORK}"),
    "su -c": script(f"su www-data -s /bin/sh -c '{WORK}'"),
    "options before the command": script("php -d memory_limit=-1 /app/artisan -vv queue:work --queue mail"),
    "case branch": script(f'case "$1" in\n  queue:work) {WORK} ;;\nesac'),
    "argument count": script(f"[ $# -eq 0 ] && exec {WORK}"),
    "continued line": script("php artisan queue:work \\\n  --queue=mail"),
    "command in a variable": script(f'COMMAND="{WORK}"\nexec $COMMAND'),
    "php in a substitution": script("$(which php) artisan queue:work --queue=mail"),
    "fallback": script('php artisan queue:work --queue="${QUEUES:-mail}"'),
    "nested fallback": script("php artisan queue:work --queue=${A:-${B:-mail}}"),
    "assigned fallback": script("QUEUES=${QUEUES:-mail}\nphp artisan queue:work --queue=$QUEUES"),
    "env file": script("php artisan queue:work --queue=${QUEUES:-other}") | {".env.production": "QUEUES=mail\n"},
    "s6": {"etc/s6-overlay/s6-rc.d/mail/run": f"#!/command/execlineb -P\nwith-contenv\ns6-setuidgid www {ONCE}\n"},
    "heredoc for supervisord": script(f"cat > /etc/mail.conf <<'END'\n[program:mail]\ncommand={ONCE}\nEND"),
    "heredoc for systemd": script(f"tee /etc/mail.service <<-END\n\tExecStart=/usr/bin/{ONCE}\n\tEND"),
    "heredoc for a script": script(f"cat > /service/mail/run <<END\n#!/bin/sh\nexec {WORK}\nEND"),
    "heredoc in a Dockerfile": {"Dockerfile": f"FROM php\nCOPY <<END /etc/mail.conf\ncommand={WORK}\nEND\n"},
    "once in a loop": script(f"while true; do\n  {ONCE}\ndone"),
    "once from cron": {"docker/crontab": f"* * * * * cd /app && {ONCE}\n"},
    "once under supervisord": program(f"command={ONCE}"),
    "once with a restart": {"compose.yaml": f"services:\n  mail:\n    command: {ONCE}\n    restart: always\n"},
    "once from a CronJob": {"k8s/mail.yaml": pod("args: [queue:work, --queue=mail, --once]", "CronJob")},
    "supervisord comment": program(f";command=php artisan queue:work --queue=old\ncommand={WORK} ; --queue=no"),
    "supervisord continuation": program("command=php artisan queue:work\n    --queue=mail"),
    "supervisord variable": program('command=php artisan queue:work --queue=%(ENV_Q)s\nenvironment=A=1,Q="mail"'),
    "supervisord template": program(f"{{% if on %}}\n  command={WORK}\n{{% endif %}}"),
    "systemd variables": {"mail.service": "Environment=A=1 Q=mail\nExecStart=php artisan queue:work --queue=${Q}\n"},
    "latest image": {"Dockerfile": f"FROM --platform=linux/amd64 php:latest\nCMD {WORK}\n"},
    "inherited stage": {"Dockerfile": f"FROM php AS base\nCMD {WORK}\nFROM base AS production\n"},
    "entrypoint and cmd": {"Dockerfile": 'ENTRYPOINT ["php", "artisan"]\nCMD ["queue:work", "--queue=mail"]\n'},
    "image that is built": service("image: acme/anything\n    build: ."),
    "image with the application's name": service("image: acme/shop:1.2"),
    "image from a pipeline": service("image: acme/till") | {".github/workflows/image.yml": "tags: acme/till\n"},
    "merged anchor": {"compose.yaml": f"x-php: &php\n  command: {WORK}\nservices:\n  mail:\n    <<: *php\n"},
    "platform's list": {"render.yaml": f"services:\n  - name: mail\n    startCommand: {WORK}\n"},
    "Helm values": chart("values.yaml", f"worker:\n  command: {WORK}\n"),
    "Ofelia": {"docker/ofelia.ini": f'[job-exec "mail"]\nschedule = @every 1m\ncommand = {ONCE}\n'},
    "Ansible template": program(f"command={WORK}\nuser={{{{ user }}}}", "deploy/mail.conf.j2"),
    "PM2": {
        "ecosystem.config.js": "// 'queue:work'\napps = [{script: 'artisan', args: 'queue:work --queue=mail', 'a': 1}]"
    },
    "PM2 in YAML": {"pm2.yml": "apps:\n  - name: mail\n    script: artisan\n    args: queue:work --queue=mail\n"},
    "ECS": {
        "aws/task-definition.json": '{"command": ["php", "artisan",\r\n "queue:work",\r\n "--queue", "mail"], "a": "b"}'
    },
    "Terraform": {"infra/ecs.tf": f'# "{WORK},old"\ncommand = ["sh", "-c", "{WORK}"]\n'},
    "Railway": {"railway.toml": f'[deploy]\nstartCommand = "{WORK}"\n'},
    "Nixpacks": {"nixpacks.toml": f"\"mail.conf\" = '''\n[program:mail]\ncommand=bash -c 'exec {WORK}'\n'''\n"},
    "containers that repeat the fallback": script("php artisan queue:work --queue=${Q:-mail}")
    | {"compose.yaml": 'environment:\n  Q: "${Q:-mail}"'},
    "usr/local": script(WORK, "rootfs/usr/local/bin/start.sh"),
}
MAY_READ_ANY_QUEUE = {
    "variable": script("php artisan queue:work redis --queue=$QUEUES"),
    "substitution": script("php artisan queue:work redis --queue=$(cat /etc/queues)"),
    "backticks": script("php artisan queue:work redis --queue=`cat /etc/queues`"),
    "passed-on arguments": script('php artisan queue:work redis "$@"'),
    "several assignments": script("Q=a\nif true; then\n  Q=b\nfi\nphp artisan queue:work --queue=$Q"),
    "cycle of assignments": script("A=$B\nB=$A\nphp artisan queue:work --queue=$A"),
    "set for each container": script("php artisan queue:work --queue=${Q:-a}")
    | {"compose.yaml": "environment:\n  Q: b"},
    "Helm condition": chart("templates/mail.yaml", "{{- if .Values.on }}\n" + pod("args: [queue:work]") + "{{- end }}"),
    "Helm listener": chart(
        "templates/mail.yaml", "{{- if .Values.on }}\n" + pod("args: [queue:listen]") + "{{- end }}"
    ),
    "Helm value": chart("templates/mail.yaml", pod("args: [queue:work, --queue, {{ .Values.queue }}]")),
}
STARTS_NOTHING = {
    "echo": script(f'echo "now run {WORK}"'),
    "health check": script("pgrep -f 'artisan queue:work' || exit 1"),
    "case pattern": script(f'case "$*" in\n  "{WORK}") exit ;;\nesac'),
    "heredoc of help": script(f"cat <<END\nTo send mail, run\n  {WORK}\nEND"),
    "restart": script("php artisan queue:restart # and not queue:work"),
    "once": script(f"# wait until it is up\nuntil nc db 3306; do sleep 1; done\n{ONCE}"),
    "once in a service": {"compose.yaml": f"services:\n  mail:\n    command: {ONCE}\n"},
    "once in a Job": {"k8s/all.yaml": "kind: Service\n---\n" + pod("args: [queue:work, --once]", "Job")},
    "release phase": {"Procfile": f"release: {WORK}\n"},
    "no autostart": program(f"command={WORK}\nautostart=false"),
    "web server": {"docker/nginx.conf": "server {\n    # beside queue:work\n    listen 80;\n}\n"},
    "development file": program(f"command={WORK}", "docker/supervisord.dev.conf"),
    "development stage": {"Dockerfile": f"FROM php AS development\nCMD {WORK}\nFROM php\nCMD php-fpm\n"},
    "development profile": service("profiles: [dev]"),
    "plain file beside production's": service("build: .") | {"docker-compose.prod.yml": "services: {}\n"},
    "Compose health check": {"compose.yaml": f"services:\n  app:\n    healthcheck:\n      command: {WORK}\n"},
    "Sail": service("image: sail-8.4/app"),
    "no replicas": service("deploy: {replicas: 0}"),
    "someone else's image": service("image: other/helpdesk:2"),
    "template for other applications": service("build: .", "templates/compose/helpdesk.yaml"),
    "package.json": {"package.json": f'{{"scripts": {{"dev": "{WORK}"}}}}'},
    "Makefile": {"Makefile": f"queue:\n\t{WORK}\n"},
    "smoke test": script(WORK, "scripts/worker-smoke.sh"),
    "tests": script(WORK, "tests/start.sh"),
    "dependency": script(WORK, "vendor/acme/tool/start.sh"),
}


def workers(folder):
    return [worker for worker in routes(folder)["workers"] if worker["source"] != "horizon"]


def started(folder):
    return [worker["queues"] for worker in workers(folder)]


@pytest.mark.parametrize("name", STARTS_A_WORKER)
def test_starts_a_worker(name, tmp_path):
    assert started(write_app(tmp_path, STARTS_A_WORKER[name])) == MAIL


@pytest.mark.parametrize("name", MAY_READ_ANY_QUEUE)
def test_unknown_queues_cause_no_finding(name, tmp_path):
    write_app(tmp_path, MAY_READ_ANY_QUEUE[name] | job("Send", on_queue("mail")))
    assert started(tmp_path) == ANY_QUEUE
    assert findings(tmp_path) == []


@pytest.mark.parametrize("name", STARTS_NOTHING)
def test_starts_nothing(name, tmp_path):
    write_app(tmp_path, STARTS_NOTHING[name] | job("Send", on_queue("mail")))
    assert started(tmp_path) == []
    assert [finding["rule"] for finding in findings(tmp_path)] == ["unsupervised-queue"]


def test_a_worker_is_placed_at_its_command_and_not_at_a_comment(tmp_path):
    write_app(tmp_path, STARTS_A_WORKER["supervisord comment"])
    assert [(worker["name"], worker["line"]) for worker in workers(tmp_path)] == [("mail", 6)]


def test_the_last_repeated_option_wins_and_the_connection_may_come_last(tmp_path):
    write_app(tmp_path, script("php artisan queue:work --queue=a --timeout 5 --queue mail --timeout=7 redis"))
    assert [(w["connection"], w["queues"], w["timeout"]) for w in workers(tmp_path)] == [("redis", ["mail"], 7)]


@pytest.mark.parametrize(
    "files",
    [
        script(WORK, "billing/docker/start.sh"),
        service("build: ./billing"),
        service("build: {context: .., dockerfile: billing/Dockerfile}", "deploy/compose.yaml"),
        program(f"command={WORK}\ndirectory=/srv/billing"),
        {"deploy/billing.service": f"ExecStart={WORK}\n"},
    ],
    ids=["path", "build context", "Dockerfile", "working folder", "file name"],
)
def test_with_several_applications_a_file_belongs_to_the_one_it_names(files, tmp_path):
    (tmp_path / ".git").mkdir()
    write_files(tmp_path, {f"{app}/{name}": text for app in ("billing", "shop") for name, text in BASE.items()} | files)
    assert (started(tmp_path / "billing"), started(tmp_path / "shop")) == (MAIL, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yaml", f"services:\n  mail:\n    command: '{WORK}\n"),
        ("fly.toml", f"[processes]\nmail = {WORK}\n"),
        ("worker.conf", f"[program:mail]\nstray\n  command={WORK}\n"),
        ("start.sh", f"{WORK}\n" * 501),
    ],
    ids=["YAML", "TOML", "INI", "too many commands"],
)
def test_a_file_that_cannot_be_read_is_named_and_may_start_anything(name, text, tmp_path):
    write_app(tmp_path, {name: text} | job("Send", on_queue("mail")))
    assert [(finding["rule"], finding["path"]) for finding in findings(tmp_path)] == [("unreadable-source", name)]


@pytest.mark.parametrize(
    ("environment", "retry_after"),
    [
        ("environment:\n  QUEUE_RETRY: 600", 600),
        ('environment:\r\n  - "QUEUE_RETRY=${QUEUE_RETRY:-600}" # long exports\r\n', 600),
        ('env:\n  - name: QUEUE_RETRY\n    value: "600"', 600),
        ("environment:\n  QUEUE_RETRY: ${QUEUE_RETRY}", 70),
        ("environment:\n  # QUEUE_RETRY: 600", 70),
    ],
)
def test_a_container_s_queue_settings_beat_the_example_file(environment, retry_after, tmp_path):
    files = {
        "config/queue.php": BASE["config/queue.php"].replace("90", "(int) env('QUEUE_RETRY')"),
        ".env.example": "QUEUE_CONNECTION=redis\nQUEUE_RETRY=70",
        "deploy.yaml": environment,
    }
    assert [worker["retry_after"] for worker in routes(write_app(tmp_path, files))["workers"]] == [retry_after]


def test_a_key_after_a_bare_command_is_not_its_connection(tmp_path):
    write_app(tmp_path, {"pm2.json": '{"script": "artisan", "args": "queue:work", "name": "mail"}'})
    assert [(worker["connection"], worker["queues"]) for worker in workers(tmp_path)] == [("redis", ["default"])]
