// Prints the median seconds of one call from JavaScript to Python through pythonia, which is installed in argv[2].
const { python } = require(require.resolve('pythonia', { paths: [process.argv[2]] }));

async function main() {
  const add = await (await python('operator')).add, times = [];
  for (let total = 0; total < 5000;) {
    const start = performance.now();
    total = await add(total, 1);
    times.push(performance.now() - start);
  }
  console.log(times.sort((a, b) => a - b)[times.length / 2] / 1000);
  python.exit();
}
main();
