#include "recorder/collector/code_library.h"

#include "formats/demangle.h"
#include "formats/elf_file.h"

namespace warptape::collector {

void CodeLibrary::Add(protocol::Module::Reader module) {
  const ByteView bytes = AsBytes(module.getBytes());
  modules_[module.getId()] = {.bytes = {bytes.begin(), bytes.end()},
                              .origin = module.getOrigin().cStr()};
}

void CodeLibrary::Describe(schema::Kernel::Builder kernel, std::uint32_t architecture,
                           protocol::KernelAnswer::Builder answer) {
  const std::string symbol = kernel.asReader().getMangledName().cStr();
  kernel.setName(Demangle(symbol).c_str());
  const auto module = modules_.find(kernel.getModule());
  const Image* image = nullptr;
  std::string why = "the recorder did not see it loaded";
  try {
    if (module != modules_.end()) image = Find(module->second, symbol, architecture);
  } catch (const Error& error) {
    if (!error.is_bad_input()) throw;
    why = error.what();
  }
  kernel.setModule(image != nullptr ? image->id : 0);
  answer.setModule(kernel.getModule());
  if (image == nullptr) {
    if (symbol.empty()) return;
    return writer_.AddGap(schema::Gap::Subject::CODE,
                          fmt::format("the machine code of {} is missing, with any globals of its "
                                      "module: {}",
                                      Demangle(symbol), why));
  }
  if (const auto code = image->code->CodeOf(symbol)) kernel.setCode(AsData(BytesOf(*code)));
  // Without the image on the tape, nothing would link a launch to its source.
  if (level_ == schema::Level::FULL) code_.AddKernel(image->id, symbol);
  auto globals = answer.initGlobals(static_cast<unsigned>(image->globals.size()));
  for (unsigned i = 0; i < globals.size(); ++i) {
    globals[i].setName(image->globals[i].name.c_str());
    globals[i].setConstant(image->globals[i].constant);
  }
}

const CodeLibrary::Image* CodeLibrary::Find(Module& module, std::string_view kernel,
                                            std::uint32_t architecture) {
  for (const PackedImage& packed : ImagesFor(module.bytes, architecture)) {
    Image& image = module.unpacked[packed.stored.data()];
    if (!image.code) image.code = std::make_shared<const CodeImage>(packed.Unpack());
    if (!kernel.empty() && !image.code->CodeOf(kernel)) continue;
    if (image.id == 0) Define(module, packed, image);
    return &image;
  }
  return nullptr;
}

void CodeLibrary::Define(const Module& module, const PackedImage& packed, Image& image) {
  image.id = ++image_count_;
  image.globals = image.code->Globals();
  Draft<schema::Definition> definition;
  schema::Module::Builder out = definition->initModule();
  out.setId(image.id);
  out.setKind(packed.is_ptx ? schema::Module::Kind::PTX : schema::Module::Kind::CUBIN);
  out.setArchitecture(static_cast<std::uint16_t>(packed.architecture));
  out.setOrigin(module.origin.c_str());
  const auto [build_id, is_new] = build_ids_.try_emplace(module.origin);
  if (is_new) build_id->second = BuildIdOf(module.origin);
  out.setBuildId(AsData(build_id->second));
  const std::string file = module.origin.substr(module.origin.rfind('/') + 1);
  code_.AddModule(image.id, image.code, !file.empty() && file.find(".so") == std::string::npos);
  if (level_ == schema::Level::FULL) writer_.StoreBlob(image.code->bytes(), out.initImage());
  writer_.Define(*definition);
  const std::string origin = module.origin.empty() ? "the program" : module.origin;
  if (level_ != schema::Level::TRACE && image.code->Uses("malloc")) {
    writer_.AddGap(
        schema::Gap::Subject::STATE,
        fmt::format("code from {} calls malloc on the GPU; the device heap is missing", origin));
  }
}

}  // namespace warptape::collector
