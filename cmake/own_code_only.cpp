// A plugin that keeps clang-tidy's checks out of the namespaces of system headers. Left to itself, clang-tidy
// 19 matches every check against all of the standard library, abseil and GoogleTest, and then drops what it
// found there. clangd narrows its checks in the same way.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class Narrower : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> own;
    // Without those in the precompiled header, which are all the libraries'.
    for (clang::Decl* declaration : context.getTranslationUnitDecl()->noload_decls()) {
      const bool in_library = context.getSourceManager().isInSystemHeader(declaration->getLocation());
      if (!in_library || !llvm::isa<clang::NamespaceDecl>(declaration)) own.push_back(declaration);
    }
    context.setTraversalScope(own);
  }
};

class OwnCodeOnly : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&, llvm::StringRef) override {
    return std::make_unique<Narrower>();
  }
  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<OwnCodeOnly> registered("own-code-only", "Skips system headers");

}  // namespace
