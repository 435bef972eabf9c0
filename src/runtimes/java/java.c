#include "src/runtimes/java/java.h"

#include "src/base/clock.h"
#include "src/runtimes/java/compiled.h"
#include "src/runtimes/java/interpreted.h"
#include "src/runtimes/java/stubs.h"
#include "symbols/elf/elf_file.h"

#define MAX_CACHE_BYTES (48 * MIB)

enum {
	MAX_STEPS = 2 * MAX_RUNTIME_FRAMES
};

_Static_assert((int)EXPORT_COUNT <= (int)RUNTIME_LAYOUT_WORDS, "an instance has room for the addresses");

/* Zero is the port of HotSpot that generates no code. Only its name tells it from the others. */
static bool is_zero(Elf *elf)
{
	static const char name[] = "64-Bit Zero VM";
	Elf_Scn *const section = elf_file_section(elf, ".rodata");
	GElf_Shdr header;
	const Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size <= MAX_TABLE_BYTES ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf && memmem(data->d_buf, data->d_size, name, strlen(name));
}

static bool probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error)
{
	static const char *const marker[] = { "JVM_StartThread" };
	uint64_t address;
	GElf_Ehdr header;

	elf_lookup_symbols(elf, marker, ARRAY_SIZE(marker), &address);
	if (!address)
		return false;
	if (!elf_is_native_64_bit(elf) || !gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64)
		return FAIL(error, ERROR_SYSTEM, "is not for x86-64, the only machine on which ptop reads Java");
	elf_lookup_symbols(elf, java_export_names, EXPORT_COUNT, instance->layout);
	for (size_t i = 0; i < EXPORT_COUNT; i++) {
		if (!instance->layout[i])
			return FAIL(error, ERROR_SYSTEM, "does not describe its structures as HotSpot does");
		instance->layout[i] += bias;
	}
	return !is_zero(elf) || FAIL(error, ERROR_SYSTEM, "is the Zero VM, whose frames ptop does not know");
}

static void *create(struct remote *remote, const struct runtime_instance *instance, struct error *error)
{
	struct jvm *const jvm = ecalloc(1, sizeof(*jvm));
	struct java_reader reader = { remote, &jvm->layout, false };

	if (java_layout_read(&jvm->layout, remote, instance, error) && java_blobs_init(&jvm->blobs, reader))
		jvm->call_stub_return = java_read_field(&reader, 0, CALL_STUB_RETURN);
	if (!jvm->call_stub_return) {
		free(jvm);
		return NULL;
	}
	java_methods_init(&jvm->methods);
	return jvm;
}

static void destroy(void *state)
{
	struct jvm *const jvm = state;

	java_blobs_clear(&jvm->blobs);
	java_methods_deinit(&jvm->methods);
	java_entries_deinit(&jvm->entries);
	free(jvm);
}

static void begin(void *state)
{
	struct jvm *const jvm = state;

	jvm->batch_ns = MAX(now_ns(), jvm->batch_ns + 1);
}

/* Blobs point to methods, so the two caches are emptied together. */
static void limit_caches(struct jvm *jvm)
{
	if (jvm->blobs.bytes + jvm->methods.bytes < MAX_CACHE_BYTES)
		return;
	java_blobs_clear(&jvm->blobs);
	java_methods_deinit(&jvm->methods);
	java_methods_init(&jvm->methods);
}

static bool step(struct java_walk *walk)
{
	walk->end = UNWIND_STUCK;
	if (walk->frame.pc == walk->jvm->call_stub_return)
		return java_step_to_native(walk);

	struct java_blob *const blob = java_walk_blob(walk, walk->frame.pc);
	if (!blob)
		return false;
	if (blob->kind == BLOB_INTERPRETER)
		return java_step_interpreted(walk);
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_WRAPPER ? java_step_compiled(walk, blob)
	                                                                 : java_step_stub(walk, blob);
}

static enum unwind_end unwind(void *state, struct remote *remote, struct unwind_request *request)
{
	struct jvm *const jvm = state;
	struct registers *const registers = &request->registers;
	struct java_walk walk = { .jvm = jvm,
		                  .reader = { remote, &jvm->layout, false },
		                  .times = { request->time_ns, jvm->batch_ns },
		                  .copy = &request->copy,
		                  .registers = registers->values,
		                  .frame = { registers->pc, registers->values[JAVA_RSP], registers->values[JAVA_RBP] },
		                  .is_interrupted = request->is_interrupted };
	uint32_t steps = 0;

	if (!java_blobs_cover(&jvm->blobs, registers->pc))
		return UNWIND_FOREIGN;
	limit_caches(jvm);
	while (steps < MAX_STEPS && step(&walk))
		steps++;
	if (walk.end == UNWIND_LEFT) {
		registers->pc = walk.frame.pc;
		registers->values[JAVA_RSP] = walk.frame.sp;
		registers->values[JAVA_RBP] = walk.frame.fp;
	}
	return steps == MAX_STEPS || (steps && walk.end == UNWIND_FOREIGN) ? UNWIND_STUCK : walk.end;
}

static const struct unwinder_ops unwinder = { create, destroy, begin, unwind };

const struct runtime_ops java_ops = { .probe = probe, .decode = unwinder_decode, .unwinder = &unwinder };
