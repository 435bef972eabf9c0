#include "src/report/progress.h"

#include <sys/ioctl.h>

#include "src/base/clock.h"
#include "src/base/text.h"

#define REDRAW_INTERVAL_NS (200 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

struct progress progress_begin(void)
{
	return (struct progress){ .due_ns = isatty(STDERR_FILENO) ? now_ns() + REDRAW_INTERVAL_NS : NEVER };
}

void progress_show(struct progress *progress, const char *verb, const char *name, uint64_t done, uint64_t size)
{
	static const char full[] = "####################";
	const int width = (int)strlen(full);
	struct winsize terminal = { 0 };
	char line[256] = "";

	if (now_ns() < progress->due_ns)
		return;

	const double share = size ? MIN((double)done / (double)size, 1) : 0;
	AUTO_FREE char *escaped = text_escape(name, ESCAPE_UNPRINTABLE);

	if (size)
		text_append(line, sizeof(line), "[%-*.*s] %3.0f%%  ", width, (int)(share * width), full, 100 * share);
	else if (done)
		text_append(line, sizeof(line), "%.1f MB  ", (double)done / 1e6);
	text_append(line, sizeof(line), "%s %.*s", verb, (int)text_fit(escaped, 40), escaped);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	fprintf(stderr, ERASE_LINE "%.*s", (int)text_fit(line, terminal.ws_col ? terminal.ws_col - 1 : 79), line);
	*progress = (struct progress){ now_ns() + REDRAW_INTERVAL_NS, true };
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(ERASE_LINE, stderr);
	progress->is_shown = false;
}
