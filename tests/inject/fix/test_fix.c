/* What --fix reads from device code, how it picks handlers, and how much it caches. */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/common/image.h"
#include "inject/fix/cache.h"
#include "inject/fix/facts.h"
#include "inject/fix/forward.h"
#include "inject/fix/images.h"
#include "inject/fix/rules.h"
#include "unit.h"

static unsigned char image[1 << 16];
static const struct targets hopper = {(unsigned[]){90}, 1, false};

static size_t load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, TESTS_DIR "/inject/fix/images/%s.fatbin", name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t bytes = fread(image, 1, sizeof image, file);
    fclose(file);
    return bytes;
}

TEST(printing_kernels_are_told_from_quiet_ones_under_either_compression)
{
    for (int lz4 = 0; lz4 < 2; lz4++) {
        struct code code = image_read(image, load(lz4 ? "lz4" : "zstd"), &hopper);
        assert_false(code.unread);
        assert_true(code_prints(&code, "loud"));
        assert_false(code_prints(&code, "quiet"));
        assert_int_equal(code.has_managed, lz4);
        code_free(&code);
    }
}

static sem_t may_read;

/* Reading starts with this question. With no device, the PTX is read. */
static unsigned count_no_devices(int *count)
{
    if (guest_is_inside())
        sem_wait(&may_read);
    *count = 0;
    return 0;
}

/* A fat binary of so many bytes, whose one part is PTX that does not print. */
static const void *fat_binary_of(uint64_t bytes)
{
    static uint64_t words[1 << 16];
    const uint64_t head[] = {0x00100001ba55ed50, bytes, 1 | 64ull << 32, bytes - 64};

    memcpy(words, head, sizeof head);
    memcpy(words + 10, ".version .target", sizeof ".version .target");
    return words;
}

TEST(a_large_image_is_read_beside_the_program_and_is_unread_until_then)
{
    sem_init(&may_read, 0, 0);
    driver.DeviceGetCount = count_no_devices;

    for (uint64_t bytes = (256 << 10) - 8; bytes <= 256 << 10; bytes += 8) {
        struct image *loaded = calloc(1, sizeof *loaded);
        loaded->not_yet_read = fat_binary_of(bytes);

        image_note_use(loaded);
        assert_int_equal(hazard_of_kernel(loaded, code_name("quiet")),
                         bytes == 256 << 10 ? KEEP_UNREAD_CODE : KEEP_NONE);

        if (!image_is_read(loaded))
            sem_post(&may_read);
        while (!image_is_read(loaded))
            guest_sleep(MS);
        assert_int_equal(hazard_of_kernel(loaded, code_name("quiet")), KEEP_NONE);
        image_free(loaded);
    }
}

TEST(beside_managed_memory_an_image_is_read_at_its_64th_use)
{
    struct image *loaded = calloc(1, sizeof *loaded);
    loaded->not_yet_read = fat_binary_of(256 << 10);
    facts_count_block(MEMORY_MANAGED, 1);

    for (int use = 1; use <= 64; use++) {
        image_note_use(loaded);
        assert_int_equal(loaded->is_being_read, use == 64);
    }

    sem_post(&may_read);
    image_free(loaded);
    facts_count_block(MEMORY_MANAGED, -1);
}

TEST(the_child_of_a_fork_does_not_wait_for_the_thread_that_reads)
{
    struct image *loaded = calloc(1, sizeof *loaded);
    loaded->not_yet_read = fat_binary_of(256 << 10);
    image_note_use(loaded);
    assert_true(loaded->is_being_read);

    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        image_free(loaded);
        _exit(0);
    }

    int status = -1;
    waitpid(child, &status, 0);
    sem_post(&may_read);
    image_free(loaded);
    assert_int_equal(status, 0);
}

TEST(with_indirect_calls_any_kernel_may_print)
{
    struct code code = image_read(image, load("indirect"), &hopper);
    assert_false(code.unread);
    assert_true(code_prints(&code, "indirect"));
    code_free(&code);
}

TEST(a_device_that_has_no_cubin_gets_the_ptx)
{
    struct targets mixed = {(unsigned[]){90, 120}, 2, false};
    struct code code = image_read(image, load("lz4"), &mixed);
    assert_false(code.unread);
    assert_true(code_prints(&code, "quiet"));
    code_free(&code);
}

TEST(a_cut_image_is_unread_and_a_damaged_one_does_no_harm)
{
    size_t bytes = load("lz4");
    for (size_t at = 1; at < bytes; at++) {
        unsigned char *copy = memcpy(malloc(at), image, at);
        struct code code = image_read(copy, at, &hopper);
        assert_true(code.unread);
        free(copy);

        image[at] ^= 1 << at % 8;
        code = image_read(image, bytes, &hopper);
        code_free(&code);
        image[at] ^= 1 << at % 8;
    }
}

static bool is_known(const char *name, enum name_form form)
{
    return rule_row(name, form)->safety != SAFETY_UNKNOWN;
}

TEST(a_call_is_known_only_in_the_form_whose_arguments_are_read)
{
    assert_true(is_known("cuMemcpyHtoD_v2_ptds", NAMED_BY_SYMBOL));
    assert_true(is_known("cuMemFree", NAMED_CURRENT));
    assert_true(is_known("cuEventElapsedTime", NAMED_OTHER));
    assert_false(is_known("cuMemFree", NAMED_BY_SYMBOL)); /* it takes 32-bit addresses */
    assert_false(is_known("cuMemFree_v3", NAMED_BY_SYMBOL));
    assert_false(is_known("cuMemFree", NAMED_OTHER));
    assert_false(is_known("cuMemAllocNewKind", NAMED_CURRENT));
}

TEST(no_call_that_can_tell_passes_freely)
{
    static const char *const names[] = {"cuEventQuery",
                                        "cuStreamQuery",
                                        "cuEventElapsedTime",
                                        "cuMemGetInfo",
                                        "cuMemUnmap",
                                        "cuIpcGetEventHandle",
                                        "cuMemExportToShareableHandle",
                                        "cuMemPoolExportPointer",
                                        "cuImportExternalMemory",
                                        "cuGraphicsGLRegisterBuffer",
                                        "cuArrayDestroy",
                                        "cuGraphAddHostNode",
                                        "cuGraphExecKernelNodeSetParams",
                                        "cuMemHostRegister",
                                        "cuStreamAddCallback",
                                        "cuMemcpyPeer"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(is_known(names[i], NAMED_CURRENT));
        assert_true(rule_handler(rule_row(names[i], NAMED_CURRENT)) != whywait_forward);
    }
}

TEST(every_safety_class_has_a_handler)
{
    for (int safety = 0; safety < SAFETY_COUNT; safety++)
        if (safety != SAFETY_LOOKUP)
            assert_non_null(rule_handler(&(struct api){.safety = safety}));
}

TEST(the_cache_holds_512_blocks_of_each_memory)
{
    static struct gpu gpu = {.total_bytes = 1 << 30};
    const struct block device = {.request.memory = MEMORY_DEVICE, .bytes = 8};
    const struct block pinned = {.request.memory = MEMORY_PINNED, .bytes = 8};

    for (int i = 0; i < 512; i++) {
        assert_true(cache_has_room(&gpu, &device));
        cache_add(&gpu, memcpy(malloc(sizeof device), &device, sizeof device));
    }
    assert_false(cache_has_room(&gpu, &device));
    assert_true(cache_has_room(&gpu, &pinned));

    cache_forget(&gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_kernels_are_told_from_quiet_ones_under_either_compression),
        cmocka_unit_test(a_large_image_is_read_beside_the_program_and_is_unread_until_then),
        cmocka_unit_test(beside_managed_memory_an_image_is_read_at_its_64th_use),
        cmocka_unit_test(the_child_of_a_fork_does_not_wait_for_the_thread_that_reads),
        cmocka_unit_test(with_indirect_calls_any_kernel_may_print),
        cmocka_unit_test(a_device_that_has_no_cubin_gets_the_ptx),
        cmocka_unit_test(a_cut_image_is_unread_and_a_damaged_one_does_no_harm),
        cmocka_unit_test(a_call_is_known_only_in_the_form_whose_arguments_are_read),
        cmocka_unit_test(no_call_that_can_tell_passes_freely),
        cmocka_unit_test(every_safety_class_has_a_handler),
        cmocka_unit_test(the_cache_holds_512_blocks_of_each_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
