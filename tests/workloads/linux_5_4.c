/* Preloaded into ptop, this refuses what Linux 5.4 does not have, with the errors that it gives. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>

static int refusal(long number, const struct perf_event_attr *attr)
{
	if (number == SYS_openat2)
		return ENOSYS;
	if (number == SYS_perf_event_open && attr &&
	    (attr->cgroup || attr->build_id || attr->sample_type >= PERF_SAMPLE_AUX || attr->read_format > 15))
		return EINVAL;
	return 0;
}

long syscall(long number, ...)
{
	long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *arguments[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		arguments[i] = va_arg(list, void *);
	va_end(list);
	if (refusal(number, arguments[0])) {
		errno = refusal(number, arguments[0]);
		return -1;
	}
	return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}
