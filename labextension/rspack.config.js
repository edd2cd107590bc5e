// The bundler strips the types itself, so a build needs none of JupyterLab's packages. `npm run check` checks them.
module.exports = {
  resolve: { extensions: [".ts", ".js"] },
  module: { rules: [{ test: /\.ts$/, loader: "builtin:swc-loader", options: { jsc: { target: "es2022" } } }] },
};
