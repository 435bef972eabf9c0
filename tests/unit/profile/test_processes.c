/* Tests which program a command line is given to, how it is shortened, and what a cgroup's path says. */
#include "tests/unit/profile/fixture.h"

#include "src/base/text.h"
#include "src/profile/keys/cgroup_names.h"
#include "src/report/layout/command_text.h"

#define ID "3f2a1b4c5d6e00112233445566778899aabbccddeeff00112233445566778899"
#define POD "1a2b3c4d_0000_1111_2222_333344445555"

/* Hands in what a worker has read between these times, which must come in descending order. */
static void has_read(struct fixture *fixture, uint64_t began_ns, uint64_t ended_ns, int32_t pid, const char *text)
{
	vector_push(&fixture->profile.ingest.resolver.scanner.done,
	            (struct scan){ .request = { .pid = pid, .command.wants_text = true },
	                           .began_ns = began_ns,
	                           .ended_ns = ended_ns,
	                           .command = { estrdup(text), UNKNOWN_TIME, NO_ID } });
}

static void assert_command_lines(struct fixture *fixture, const char *expected)
{
	char rows[256] = "";

	ask(fixture, (struct query){ .keys = BIT(KEY_PROCESS) }, 0);
	vector_for_each(row, &fixture->snapshot->rows)
		text_append(rows, sizeof(rows), "<%s>", row->labels[FIELD_CMDLINE].text);
	assert_string_equal(rows, expected);
}

FIXTURE_TEST(a_read_that_an_exec_interrupts_is_of_neither_program)
{
	forked(fixture, 10, SHELL, CHILD, CHILD);
	add_sideband(fixture, 20, SIDEBAND_EXEC, CHILD, "cc");
	has_read(fixture, 15, 25, CHILD, "sh build");
	has_read(fixture, 4, 5, SHELL, "sh build");
	sampled(fixture, 30, 30, CHILD, 2);
	sampled(fixture, 30, 30, SHELL, 1);
	assert_command_lines(fixture, "<><sh build>");
}

FIXTURE_TEST(samples_from_before_an_exec_keep_the_earlier_command_line)
{
	has_read(fixture, 25, 26, SHELL, "cc a.c");
	has_read(fixture, 4, 5, SHELL, "sh build");
	sampled(fixture, 10, 10, SHELL, 1);
	add_sideband(fixture, 20, SIDEBAND_EXEC, SHELL, "cc");
	assert_command_lines(fixture, "<sh build>");
}

FIXTURE_TEST(a_read_after_the_exit_is_of_whoever_has_the_pid_now)
{
	forked(fixture, 10, SHELL, CHILD, CHILD);
	add_sideband(fixture, 11, SIDEBAND_EXEC, CHILD, "cc");
	sampled(fixture, 12, 12, CHILD, 1);
	add_sideband(fixture, 14, SIDEBAND_EXIT, CHILD, NULL);
	has_read(fixture, 20, 21, CHILD, "stranger");
	assert_command_lines(fixture, "<>");

	const union label *const labels = fixture->snapshot->rows.items->labels;
	assert_int_equal(labels[FIELD_PPID].number, SHELL);
	assert_int_equal(labels[FIELD_STARTED].number, 10);
	assert_int_equal(labels[FIELD_DURATION].number, 4);
}

FIXTURE_TEST(lost_records_may_hide_an_exec)
{
	has_read(fixture, 4, 5, SHELL, "sh build");
	add_sideband(fixture, 10, SIDEBAND_GAP_BEGIN, 0, NULL);
	add_sideband(fixture, 20, SIDEBAND_GAP_END, 0, NULL);
	sampled(fixture, 30, 30, SHELL, 1);
	assert_command_lines(fixture, "<>");
}

FIXTURE_TEST(a_process_lives_until_its_last_thread_exits)
{
	forked(fixture, 10, SHELL, CHILD, CHILD);
	forked(fixture, 11, CHILD, CHILD, OTHER);
	sampled(fixture, 12, 12, CHILD, 1);
	add_sideband(fixture, 14, SIDEBAND_EXIT, CHILD, NULL);
	sample_batch_add_sideband(
		&fixture->batch,
		(struct sideband_record){ .kind = SIDEBAND_EXIT, .time_ns = 50, .pid = CHILD, .tid = OTHER });
	ask(fixture, (struct query){ .keys = BIT(KEY_PROCESS) }, 0);
	assert_int_equal(fixture->snapshot->rows.items->labels[FIELD_DURATION].number, 40);
}

TEST(short_memory_takes_the_texts_of_the_coldest_ended_programs)
{
	struct process_infos infos = { 0 };
	struct command_line *lines[4];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		lines[i] = process_infos_add_command_line(&infos);
		lines[i]->samples = 10 - i;
		process_infos_set_text(&infos, lines[i], "ten bytes");
		process_info_mark(NULL, lines[i]);
	}
	lines[3]->is_current = true;
	process_infos_sweep(&infos, 20);
	assert_true(lines[0]->text && !lines[1]->text && !lines[2]->text && lines[3]->text);
	process_infos_sweep(&infos, 20);
	assert_int_equal(process_infos_bytes(&infos), 0);
	process_infos_deinit(&infos);
}

TEST(a_shortened_command_line_keeps_what_tells_it_apart)
{
	static const struct {
		const char *text;
		int32_t width;
		const char *expected;
	} cases[] = {
		{ "/usr/lib/cc1plus -quiet -I inc -D V=1.c -D_X ../src/big.cc -dumpbase big.cc -o /tmp/a.s", 26,
		  "cc1plus ~ ../src/big.cc ~" },
		{ "/usr/lib/cc1plus -I inc /a/long/folder/big.cc -o a.s", 20, "cc1plus ~ big.cc ~" },
		{ "postgres: alice shop [local] SELECT", 28, "postgres: ~ [local] SELECT" },
		{ "/usr/bin/python3 -u /srv/app/worker.py --queue mail", 32, "python3 -u /srv/app/worker.py ~" },
		{ "/bin/ls -l", 10, "/bin/ls -l" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = ellipsize_command(cases[i].text, cases[i].width, "~");

		assert_string_equal(text, cases[i].expected);
		for (int32_t width = 1; width < 100; width++) {
			AUTO_FREE char *fitted = ellipsize_command(cases[i].text, width, "~");

			assert_true(text_width(fitted) <= width);
		}
	}
}

TEST(a_path_names_its_unit_and_its_container)
{
	static const struct {
		const char *path, *unit, *container;
	} cases[] = {
		{ "/", "", "" },
		{ "/system.slice/system-getty.slice/getty@tty\\x2d1.service", "getty@tty-1.service", "" },
		{ "/user.slice/user-7.slice/user@7.service/app.slice/app-vim.scope/sub", "app-vim.scope", "" },
		{ "/user.slice/user-7.slice", "user-7.slice", "" },
		{ "/system.slice/docker.service", "docker.service", "" },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", "docker:3f2a1b4c5d6e" },
		{ "/docker/" ID, "", "docker:3f2a1b4c5d6e" },
		{ "/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", "podman:3f2a1b4c5d6e" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "" },
		{ "/kubepods.slice/kubepods-pod" POD ".slice/cri-containerd-" ID ".scope",
		  "cri-containerd-" ID ".scope", "containerd:3f2a1b4c5d6e" },
		{ "/kubepods/burstable/pod" POD "/crio-" ID, "", "cri-o:3f2a1b4c5d6e" },
		{ "/kubepods/burstable/pod" POD "/" ID, "", "kubernetes:3f2a1b4c5d6e" },
		{ "/kubepods/burstable/pod" POD, "", "pod:1a2b3c4d" },
		{ "/lxc.payload.web/system.slice/nginx.service", "nginx.service", "lxc:web" },
		{ "/lxc/101/ns", "", "lxc:101" },
		{ "/jobs/" ID, "", "" },
	};
	char name[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cgroup_unit(cases[i].path, name, sizeof(name));
		assert_string_equal(name, cases[i].unit);
		cgroup_container(cases[i].path, name, sizeof(name));
		assert_string_equal(name, cases[i].container);
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_read_that_an_exec_interrupts_is_of_neither_program),
	          cmocka_unit_test(samples_from_before_an_exec_keep_the_earlier_command_line),
	          cmocka_unit_test(a_read_after_the_exit_is_of_whoever_has_the_pid_now),
	          cmocka_unit_test(lost_records_may_hide_an_exec),
	          cmocka_unit_test(a_process_lives_until_its_last_thread_exits),
	          cmocka_unit_test(short_memory_takes_the_texts_of_the_coldest_ended_programs),
	          cmocka_unit_test(a_shortened_command_line_keeps_what_tells_it_apart),
	          cmocka_unit_test(a_path_names_its_unit_and_its_container));
}
