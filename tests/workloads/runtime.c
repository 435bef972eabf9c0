/*
 * runtime HOW SECONDS: a JIT. It runs one piece of generated code as "first", and then at the same address as "second",
 * each for SECONDS. HOW it tells that: in a perf "map", the same for code in a "memfd", in a "jitdump"; or it names the
 * code "first" only at the end, "late", or tells "nothing".
 */
#include "spin.h"

#include <stdint.h>
#include <sys/mman.h>

#if defined(__x86_64__)
static const uint8_t count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#elif defined(__aarch64__)
static const uint32_t count_down[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t count_down[1];
#endif

enum {
	CANNOT = 77,
	SIZE = 4096
};

static FILE *open_names(const char *format)
{
	char path[64];

	snprintf(path, sizeof(path), "%s-%d.%s", *format == 'd' ? "jit" : "/tmp/perf", getpid(), format);

	FILE *const file = fopen(path, "w+");
	if (!file)
		exit(CANNOT);
	return file;
}

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 0, 0, (uint32_t)getpid() };
	FILE *const dump = open_names("dump");

	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	if (mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(CANNOT);
	return dump;
}

static void dump_load(FILE *dump, const void *code, const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	const uint32_t header[] = { 0, (uint32_t)(56 + strlen(name) + 1 + sizeof(count_down)) };
	const uint64_t fields[] = { (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
		                    0,
		                    (uintptr_t)code,
		                    (uintptr_t)code,
		                    sizeof(count_down),
		                    0 };

	fwrite(header, sizeof(header), 1, dump);
	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(count_down, sizeof(count_down), 1, dump);
}

int main(int argc, char **argv)
{
	const char *const how = argc > 2 ? argv[1] : "", *const names[] = { "first", "second" };
	const int fd = strcmp(how, "memfd") == 0 ? memfd_create("code", 0) : -1;
	char *const code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
	                        fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	FILE *const dump = strcmp(how, "jitdump") == 0 ? open_dump() : NULL, *const map = *how == 'm'
	                                                                                          ? open_names("map")
	                                                                                          : NULL;

	if (argc < 3 || sizeof(count_down) == 1 || code == MAP_FAILED || (fd >= 0 && ftruncate(fd, SIZE)))
		return CANNOT;
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + SIZE);
	say_ready();
	for (size_t i = 0; i < 2; i++) {
		/* The line for the second is begun early, and is half written for as long as the first runs. */
		if (map && i == 0)
			fprintf(map, "%p 0x%zx first\r\n\n%lx %zx sec", (void *)code, sizeof(count_down),
			        (unsigned long)code, sizeof(count_down));
		if (map && i == 1)
			fputs("ond\n", map);
		if (dump)
			dump_load(dump, code, names[i]);
		fflush(NULL);
		FOR_CPU_SECONDS(strtod(argv[2], NULL))
			((void (*)(long))code)(1000000);
	}
	if (strcmp(how, "late") == 0)
		fprintf(open_names("map"), "%lx %zx first\n", (unsigned long)code, sizeof(count_down));
	return 0;
}
