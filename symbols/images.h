/* All images: which one a mapping or a kernel address means, and when each is read and freed. Collector only. */
#pragma once

#include "src/base/workers.h"
#include "symbols/code_reader.h"
#include "symbols/inspector.h"
#include "symbols/jit.h"
#include "symbols/search.h"
#include "symbols/space.h"

/* Where a sample landed. */
struct location {
	struct image *image;
	uint64_t offset;
};

/* Images for samples that lie in no mapping. */
enum stand_in {
	STAND_IN_UNKNOWN,
	STAND_IN_FOLDED, /* rare code whose samples were merged to save memory */
	STAND_IN_GUEST_USER,
	STAND_IN_GUEST_KERNEL,
	STAND_IN_HYPERVISOR,
	STAND_IN_WAIT,      /* a thread was off its CPU, and nothing tells where */
	STAND_IN_UNSAMPLED, /* a counter saw it, and no sample did */
	STAND_IN_COUNT
};

struct images;

/* Destroy the workers first. */
struct images *images_create(struct workers *workers, const struct search_paths *search);
void images_destroy(struct images *images);

struct inspector *images_inspector(const struct images *images);

struct location images_stand_in(const struct images *images, enum stand_in which);

/* `path` is as the kernel gives it, in a record or in /proc/PID/maps. Nothing is opened yet. */
struct mapping images_map(struct images *images, const struct mapped_range *range, const char *path, uint64_t since_ns);

/* The same for a mapping of data. Its image only has a path to call it by: a file's, [heap], [stack] or [anon]. */
struct mapping images_map_data(struct images *images, const struct mapped_range *range, const char *path,
                               uint64_t since_ns);

/* Of a recording: where its kernel or a module lies, and the names that simpleperf has put into it. */
void images_map_kernel(struct images *images, const struct mapped_range *range, const char *path);
void images_embed_tables(struct images *images, const void *bytes, size_t size, bool is_file2);
void images_embed_kallsyms(struct images *images, const char *text, size_t size);

/* These two start to read the image if this is its first sample. The task is one that has the mapping. */
struct location images_locate_user(struct images *images, struct mapping *mapping, uint64_t address, int32_t pid,
                                   int32_t tid);

/* Starts to read the call frame information of an original that has settled. Returns whether that is done. */
bool images_prepare_cfi(struct images *images, struct image *image);

/* The same for its variables. */
bool images_prepare_variables(struct images *images, struct image *image);

/* As a code_read_function. It starts to read what is not there yet. */
enum code_read images_read_code(struct images *images, struct image *image, uint64_t offset, uint8_t *bytes);

/* Whether it is not known yet if the image is a file or generated code. */
bool images_kind_is_open(const struct image *image);

/* A new image for the generated code of a process; its mappings only say that they hold such code. */
struct image *images_add_jit(struct images *images, const struct witness *witness, const char *runtime,
                             uint64_t born_ns);

/* A new image that has settled, for the caller to give the names that were saved. */
struct image *images_add_saved(struct images *images, enum image_kind kind, const char *path);

/* Makes sure that its names are read after this time. `mappings` may have its jitdump. */
void images_look_at_jit(struct images *images, struct image *image, const space *mappings, uint64_t after_ns);

/* Gives the text that the looks have found on anonymous memory back to its files. */
void images_apply_remaps(struct images *images, struct image *image, space *mappings);

/* For samples taken between the two times. */
struct location images_locate_kernel(struct images *images, uint64_t address, uint64_t first_ns, uint64_t last_ns);

/* Starts to read the kernel's names ahead of its first sample. */
void images_prepare_kernel(struct images *images);

/* Code that the kernel has generated or freed, from KSYMBOL records. */
void images_add_ksymbol(struct images *images, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns);
void images_remove_ksymbol(struct images *images, uint64_t start, uint64_t end);

/* Whether every image that was asked for before this time has settled. */
bool images_settled(const struct images *images, uint64_t asked_before_ns);

/* Grows whenever an id that image_count_place has given may have changed. */
uint64_t images_renamings(const struct images *images);

/*
 * Gives wanted_symbols to each file that is not marked in_use and has had no samples for so long, and returns
 * whether there are any. The caller sets those, and the second call drops the other symbols.
 */
bool images_begin_pruning(struct images *images, uint64_t now, uint64_t rested_ns);
void images_finish_pruning(struct images *images);

/* Frees those not marked in_use, and clears the marks. */
void images_sweep(struct images *images);

size_t images_count(const struct images *images);

/* Lets go of the files whose latest `use` was by a task that no longer runs them. Call it several times a second. */
void images_release_files(struct images *images, bool (*is_running)(void *context, const struct image *image),
                          void *context);

/* The names of the files that were taken from --symfs on the user's word. */
void images_list_unproven(const struct images *images, string_vector *names);
