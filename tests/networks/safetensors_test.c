#include <math.h>
#include <rk/network.h>
#include <rk/safetensors.h>
#include <unistd.h>

#include "examples/harness.h"
#include "support/support.h"

EXAMPLE_SUITE(safetensors);

RK_NETWORK(network, RK_DENSE(fc, 2, 1), RK_TENSOR(scale, 1));

/* Headers are written with ' for ". */
#define ENTRY(name, dtype, shape, begin, end) \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" #begin "," #end "]}"
#define WEIGHT ENTRY("fc.weight", "F32", "1,2", 8, 16)
#define BIAS ENTRY("fc.bias", "F32", "1", 0, 4)
#define SCALE ENTRY("scale", "F32", "1", 4, 8)
#define WHOLE "{" WEIGHT "," BIAS "," SCALE "}"

static const float values[] = { 1, 2, 3, 4, 5 };

static void save(const char *header, const void *data, size_t size)
{
    const uint64_t length = strlen(header);
    FILE *file = fopen("weights", "w");
    cr_assert(file && fwrite(&length, sizeof length, 1, file));
    for (; *header; header++)
        fputc(*header == '\'' ? '"' : *header, file);
    cr_assert(fwrite(data, 1, size, file) == size && !fclose(file));
}

static void expect_refused(int code, const char *words)
{
    network params = { .fc.weight = { { 9, 9 } }, .fc.bias = { 9 }, .scale = { 9 } };
    MUST_FAIL(rk_read_network("weights", network, &params), code, words);
    cr_assert(params.fc.weight[0][0] == 9 && params.fc.bias[0] == 9 && params.scale[0] == 9);
}

static void expect_header_refused(const char *header, int code, const char *words)
{
    save(header, values, 16);
    expect_refused(code, words);
}

Test(safetensors, fills_each_field_by_name)
{
    network params;
    save("{'__metadata__':{'format':'pt'}," WEIGHT "," BIAS "," SCALE "}    ", values, 16);
    MUST(rk_read_network("weights", network, &params));
    cr_assert(params.fc.bias[0] == 1 && params.scale[0] == 2);
    cr_assert(params.fc.weight[0][0] == 3 && params.fc.weight[0][1] == 4);
}

Test(safetensors, converts_other_floats)
{
    const struct {
        double wide;
        uint16_t halves[2], brain;
    } data = { 0.1, { 0xc248, 0x0001 }, 0x4049 };
    network params;
    save("{" ENTRY("scale", "F64", "1", 0, 8) "," ENTRY("fc.weight", "F16", "1,2", 8, 12) "," //
         ENTRY("fc.bias", "BF16", "1", 12, 14) "}",
         &data, 14);
    MUST(rk_read_network("weights", network, &params));
    cr_assert(params.scale[0] == 0.1f && params.fc.bias[0] == 3.140625f);
    cr_assert(params.fc.weight[0][0] == -3.140625f && params.fc.weight[0][1] == 0x1p-24f);

    const double huge[] = { 1, 1e300 };
    save("{" ENTRY("fc.weight", "F16", "1,2", 0, 4) "," ENTRY("fc.bias", "F32", "1", 4, 8) "," //
         ENTRY("scale", "F64", "1", 8, 16) "}",
         huge, 16);
    expect_refused(-ERANGE, "'scale' has a value that is too large");
}

Test(safetensors, reads_other_types_into_any_struct)
{
    const rk_tensor tensors[] = { { "steps", "I64", 8, 0 }, { "none", "U8", 0, 2, { 3, 0 } } };
    int64_t params[2] = { 0 }, steps = -7;
    save("{" ENTRY("steps", "I64", "", 0, 8) "," ENTRY("none", "U8", "3,0", 8, 8) "}", &steps, 8);
    MUST(rk_read_safetensors("weights", tensors, 2, params, sizeof params));
    cr_assert(params[0] == 0 && params[1] == -7);
    MUST_FAIL(rk_read_safetensors("weights", tensors, 2, params, 15), -EINVAL, "15 bytes");
}

Test(safetensors, matches_the_names_that_pytorch_gives)
{
    cr_expect(rk_tensor_is_named("encoder_0.weight", "encoder.0.weight"));
    cr_expect(rk_tensor_is_named("_0.weight", "0.weight"));
    cr_expect(rk_tensor_is_named("_0.weight", "_0.weight"));
    cr_expect(rk_tensor_is_named("rnn.weight_ih", "rnn.weight_ih_l0"));
    cr_expect(!rk_tensor_is_named("rnn.weight_ih", "rnn.weight_ih_l1"));
    cr_expect(!rk_tensor_is_named("rnn.weight_ih", "rnn.weight_ih_l0_reverse"));
    cr_expect(!rk_tensor_is_named("fc.weight", "fc.weigh"));
    cr_expect(!rk_tensor_is_named("_fc.weight", "fc.weight"));
}

Test(safetensors, refuses_another_model)
{
    expect_header_refused("{" WEIGHT "," SCALE "}", -EPROTOTYPE,
                          "no tensor 'fc.bias'; it has fc.weight, scale");
    expect_header_refused("{" WEIGHT "," BIAS "," SCALE "," ENTRY("x\\u001b", "F32", "0", 0, 0) "}",
                          -EPROTOTYPE, "'x?', for which the params have no field");
    expect_header_refused("{" ENTRY("fc.weight", "F32", "2,1", 8, 16) "," BIAS "," SCALE "}",
                          -EPROTOTYPE,
                          "'fc.weight' has the shape [2, 1], and the params have [1, 2]");
    expect_header_refused("{" ENTRY("fc.weight", "I32", "1,2", 8, 16) "," BIAS "," SCALE "}",
                          -EPROTOTYPE, "holds I32, and the params hold F32");
}

Test(safetensors, refuses_a_damaged_header)
{
    expect_header_refused("{" WEIGHT, -EBADMSG, "header is damaged");
    expect_header_refused("[]", -EBADMSG, "no JSON object");
    expect_header_refused("{" WEIGHT "," BIAS "," SCALE "," BIAS "}", -EBADMSG, "duplicate");
    expect_header_refused("{'fc.weight':3," BIAS "," SCALE "}", -EBADMSG, "of 'fc.weight'");
    expect_header_refused("{" ENTRY("fc.weight", "F32", "1,2", 8, 12) "," BIAS "," SCALE "}",
                          -EBADMSG, "do not fit its shape");
    expect_header_refused("{" ENTRY("fc.weight", "F32", "1,2", 4, 12) "," BIAS "," SCALE "}",
                          -EBADMSG, "wrong place");
    expect_header_refused("{" ENTRY("fc.weight", "F32", "1,2", 12, 20) "," BIAS "," SCALE "}",
                          -EBADMSG, "wrong place");
}

Test(safetensors, refuses_a_file_that_is_cut_anywhere_or_too_long)
{
    save(WHOLE, values, 17);
    expect_refused(-EBADMSG, "more bytes");
    for (off_t size = 8 + sizeof WHOLE - 1 + 15; size >= 0; size--) {
        cr_assert(!truncate("weights", size));
        expect_refused(-EBADMSG, "the file ends within");
    }
}

Test(safetensors, says_what_another_file_is)
{
    expect_refused(-ENOENT, "weights: No such file");
    write_text("weights", "PK\3\4\1\1\10\10archive/data.pkl");
    expect_refused(-EBADMSG, "torch.save");
    write_text("weights", "version https://git-lfs.example/spec/v1\n");
    expect_refused(-EBADMSG, "Git LFS");
    write_text("weights", "<!DOCTYPE html>");
    expect_refused(-EBADMSG, "web page");
    write_text("weights", "RIFF1234WAVE");
    expect_refused(-EBADMSG, "not a safetensors file");
}
