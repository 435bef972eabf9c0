#include "src/runtimes/go/go.h"

#include "src/runtimes/go/layout.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_runtime.h"

/* Go 1.25 has removed a word from struct gobuf, of which m has one. */
static const struct {
	uint32_t first_minor, last_minor;
	struct go_offsets offsets;
} versions[] = {
	{ 13, 24, { .m_gsignal = 80, .m_curg = 192 } },
	{ 25, 26, { .m_gsignal = 72, .m_curg = 184 } },
};

static const struct go_offsets *offsets_of(uint32_t minor)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (minor >= versions[i].first_minor && minor <= versions[i].last_minor)
			return &versions[i].offsets;
	return NULL;
}

/* A failure has no message, as the program still has its functions and most of its stacks. */
static bool probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, UNUSED struct error *error)
{
	const struct go_offsets *const offsets = elf_is_native_64_bit(elf) ? offsets_of(go_runtime_minor(elf)) : NULL;
	struct go_instance go;
	struct go_tls tls;

	if (!offsets || !go_runtime_find_tls(elf, &tls))
		return false;

	/* Layouts are compared as bytes, padding too. */
	memset(&go, 0, sizeof(go));
	go.tls_offset = tls.offset;
	go.tls_offset_address = tls.offset_address ? tls.offset_address + bias : 0;
	go.offsets = *offsets;
	memcpy(instance->layout, &go, sizeof(go));
	return true;
}

const struct runtime_ops go_ops = { .probe = probe, .copies_goroutines = true };

struct goroutine go_decode_goroutine(struct cursor record)
{
	struct goroutine_record start;

	cursor_read(&record, &start, sizeof(start));
	if (record.failed)
		return (struct goroutine){ 0 };
	return (struct goroutine){ .g = start.g,
		                   .stack_end = start.stack_end,
		                   .sp = start.sp,
		                   .pc = start.pc,
		                   .system_sp = start.system_sp,
		                   .copy = { record.next, start.copy_address, record.left, sizeof(uint64_t), 0 },
		                   .is_cut = start.frames.end == FRAMES_CUT };
}
