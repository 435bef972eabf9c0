/* Keeps a target away from the user's files and from the network, and gives each input a limit of CPU time. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <locale.h>
#include <signal.h>
#include <sys/time.h>

#include "events/parse/tracepoints.h"
#include "src/base/hash.h"
#include "src/base/thread.h"
#include "symbols/helpers/spawner.h"
#include "tests/unit/events/hybrid.h"

enum {
	MAX_CPU_SECONDS = 10 /* unlike libFuzzer's -timeout, it does not depend on how busy the machine is */
};

static char home[] = "/tmp/ptop-fuzz-XXXXXX";

void fuzz_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, what);
	abort();
}

char *fuzz_save(const struct fuzz *fuzz, const char *name, const void *bytes, size_t size)
{
	char *const path = easprintf("%s/%s", fuzz->home, name);

	for (char *slash = path + strlen(fuzz->home); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}

	/* Some file systems write a file out at once if it is emptied first. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	REQUIRE(write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
	return path;
}

size_t fuzz_mutate_fields(uint8_t *data, size_t size, size_t room, uint64_t seed)
{
	const uint64_t way = hash_word(seed, 0) % 8, power = UINT64_C(1) << hash_word(seed, 1) % 64;
	const size_t width = (size_t)4 << hash_word(seed, 2) % 2, fields = size / width;
	const uint64_t extremes[] = { power, power - 1, UINT64_MAX, hash_word(seed, 3) % 16 };

	if (way < 2 || !fields)
		return LLVMFuzzerMutate(data, size, room);

	uint8_t *const field = data + hash_word(seed, 4) % fields * width;
	if (way < 4)
		memmove(field, data + hash_word(seed, 5) % fields * width, width);
	else
		memcpy(field, &extremes[way - 4], width);
	return size;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_home(void)
{
	nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void give_up(int signal)
{
	static const char message[] = "the input takes too much CPU time\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	abort();
}

/* The linker substitutes this for tracefs_open, as the real tracepoints are many and only root can read them. */
bool __wrap_tracefs_open(struct tracefs *tracefs, struct error *error);
bool __wrap_tracefs_open(struct tracefs *tracefs, struct error *error)
{
	(void)error;
	*tracefs = (struct tracefs){ .events = easprintf("%s/tracepoints", home), .mount_fd = -1 };
	return true;
}

static void make_up_machine(struct fuzz *fuzz)
{
	for (size_t i = 0; i < ARRAY_SIZE(hybrid_files); i++) {
		AUTO_FREE char *name = easprintf("bus/event_source/devices/%s", hybrid_files[i][0]);

		free(fuzz_save(fuzz, name, hybrid_files[i][1], strlen(hybrid_files[i][1])));
	}
	pmus_load(&fuzz->pmus, home);
	free(fuzz_save(fuzz, "tracepoints/sched/sched_switch/id", "1", 1));
	free(fuzz_save(fuzz, "tracepoints/sched/sched_waking/id", "2", 1));
	free(fuzz_save(fuzz, "tracepoints/sched/sched_wakeup/id", "3", 1));
}

static void set_up(struct fuzz *fuzz)
{
	struct error error;
	int wakeup_fd;

	REQUIRE((fuzz->home = mkdtemp(home)) && atexit(remove_home) == 0);
	setenv("HOME", home, true);
	setenv("TMPDIR", home, true);
	setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
	unsetenv("XDG_CONFIG_HOME");
	unsetenv("PERF_BUILDID_DIR");
	unsetenv("DEBUGINFOD_URLS");
	setlocale(LC_CTYPE, "C.UTF-8");
	spawner_start();
	make_up_machine(fuzz);
	REQUIRE(wakeup_open(&wakeup_fd, &error) && (fuzz->workers = workers_create(wakeup_fd, &error)));
	REQUIRE((fuzz->nowhere = fopen("/dev/null", "we")));
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = give_up }, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fuzz fuzz;

	if (!fuzz.home)
		set_up(&fuzz);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = MAX_CPU_SECONDS }, NULL);
	fuzz_one(&fuzz, data, size);
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	return 0;
}
