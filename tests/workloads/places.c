/* places MODE SECONDS: spends its time in code that lies in no file. Status 77 means that this machine cannot. */
#include "spin.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	CANNOT = 77
};

static int in_vdso(double seconds)
{
	struct timespec time;

	FOR_CPU_SECONDS(seconds)
		for (int i = 0; i < 100000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	return 0;
}

static int in_generated_code(double seconds, int fd)
{
#if defined(__x86_64__)
	static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#elif defined(__aarch64__)
	static const unsigned count_down[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
	static const unsigned char count_down[1];

	return CANNOT;
#endif
	char *const code = fd >= 0 && ftruncate(fd, 4096) ? MAP_FAILED
	                                                  : mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                                                         MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (code == MAP_FAILED)
		return CANNOT;
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	FOR_CPU_SECONDS(seconds)
		((void (*)(long))code)(1000000);
	return 0;
}

/* The program is attached to nothing: the kernel runs it on a packet of zeros, as a test. */
static int in_bpf(double seconds)
{
	enum {
		LENGTH = 2000
	};
	static struct bpf_insn code[LENGTH];
	static char packet[64];
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		                .insn_cnt = LENGTH,
		                .insns = (unsigned long)code,
		                .license = (unsigned long)"MIT",
		                .prog_name = "multiplies" };

	code[0] = (struct bpf_insn){ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1 };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_X };
	code[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

	const long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	say_ready();
	FOR_CPU_SECONDS(seconds) {
		union bpf_attr run;

		memset(&run, 0, sizeof(run));
		run.test.prog_fd = (unsigned)fd;
		run.test.data_in = (unsigned long)packet;
		run.test.data_size_in = sizeof(packet);
		run.test.repeat = 1000;
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return CANNOT;
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const double seconds = strtod(argv[2], NULL);
	if (strcmp(argv[1], "vdso") == 0)
		return in_vdso(seconds);
	if (strcmp(argv[1], "bpf") == 0)
		return in_bpf(seconds);
	return in_generated_code(seconds, strcmp(argv[1], "memfd") == 0 ? memfd_create("code", 0) : -1);
}
