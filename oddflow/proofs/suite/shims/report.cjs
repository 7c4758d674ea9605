// Node loads this before any program. If the program is jest or vitest, it is asked for a report of its results.
const fs = require("fs");
const path = require("path");

const reports = process.env.PROOF_NODE_REPORTS;
const program = (process.argv[1] || "").replace(/\\/g, "/");
const given = process.argv.slice(2);
const isJest = /\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(program);
const isVitest = /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(program);
const runsNoTests = given.some((word) => /^(--version|--help|--clearCache|--listTests|list|bench)$/.test(word));
const hasOwnReport = given.some((word) => /^--output-?[fF]ile/.test(word));

if (reports && (isJest || isVitest) && !runsNoTests && !hasOwnReport) {
  const report = path.join(reports, `${process.pid}.node`);
  const options = [];
  if (isJest) {
    options.push("--json", `--outputFile=${report}`);
  } else {
    options.push("--reporter=default", "--reporter=json", `--outputFile.json=${report}`);
  }
  if (process.env.PROOF_NODE_ONLY && !given.some((word) => /^(-t$|--testNamePattern)/.test(word))) {
    options.push(`--testNamePattern=${process.env.PROOF_NODE_ONLY}`);
  }
  if (process.env.PROOF_NODE_PAST_FAILURES && !given.some((word) => /^(-b$|--bail)/.test(word))) {
    options.push("--bail=0");
  }
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);

  fs.writeFileSync(report, ""); // if it stays empty, the runner never came to its end
  delete process.env.PROOF_NODE_REPORTS; // a run that a test starts is not this run
}
