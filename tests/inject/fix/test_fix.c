/* What the remedies read from device code, and their table of driver calls. */
#include <stdio.h>

#include "inject/common/image.h"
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
        free(code.printers);
    }
}

TEST(with_indirect_calls_any_kernel_may_print)
{
    struct code code = image_read(image, load("indirect"), &hopper);
    assert_false(code.unread);
    assert_true(code_prints(&code, "indirect"));
    free(code.printers);
}

TEST(a_device_that_has_no_cubin_gets_the_ptx)
{
    struct targets mixed = {(unsigned[]){90, 120}, 2, false};
    struct code code = image_read(image, load("lz4"), &mixed);
    assert_false(code.unread);
    assert_true(code_prints(&code, "quiet"));
    free(code.printers);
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
        free(image_read(image, bytes, &hopper).printers);
        image[at] ^= 1 << at % 8;
    }
}

static bool is_known(const char *name, enum form form)
{
    return *rule_for(name, form)->names;
}

TEST(a_call_is_known_only_in_the_form_whose_arguments_are_read)
{
    assert_true(is_known("cuMemcpyHtoD_v2_ptds", FORM_SYMBOL));
    assert_true(is_known("cuMemFree", FORM_CURRENT));
    assert_true(is_known("cuEventElapsedTime", FORM_OTHER));
    assert_false(is_known("cuMemFree", FORM_SYMBOL)); /* it takes 32-bit addresses */
    assert_false(is_known("cuMemFree_v3", FORM_SYMBOL));
    assert_false(is_known("cuMemFree", FORM_OTHER));
    assert_false(is_known("cuMemAllocNewKind", FORM_CURRENT));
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
        assert_true(is_known(names[i], FORM_CURRENT));
        assert_true(rule_for(names[i], FORM_CURRENT)->handle != whywait_forward);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_kernels_are_told_from_quiet_ones_under_either_compression),
        cmocka_unit_test(with_indirect_calls_any_kernel_may_print),
        cmocka_unit_test(a_device_that_has_no_cubin_gets_the_ptx),
        cmocka_unit_test(a_cut_image_is_unread_and_a_damaged_one_does_no_harm),
        cmocka_unit_test(a_call_is_known_only_in_the_form_whose_arguments_are_read),
        cmocka_unit_test(no_call_that_can_tell_passes_freely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
