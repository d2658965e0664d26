import { indexArchives, openIndex, readText } from 'surtkit';

const [input, progress, alert, list, text] = document.querySelectorAll('input, progress, p, ol, pre');

async function show(files) {
  const captures = indexArchives(files, {
    onProgress: ({ bytes, totalBytes }) => (progress.value = bytes / totalBytes),
    onDamage: ({ file, offset, cause }) => alert.append(`${file}, offset ${offset}: ${cause}. `),
  });
  const index = await openIndex(captures);
  for await (const capture of index.scan({ limit: 1000 })) {
    const button = document.createElement('button');
    button.textContent = `${capture.timestamp} ${capture.url}`;
    button.onclick = async () => (text.textContent = await readText(capture, { index, archives: files }).catch(String));
    list.appendChild(document.createElement('li')).append(button);
  }
}

input.onchange = () => {
  for (const element of [alert, list, text]) element.replaceChildren();
  show([...input.files]).catch((error) => alert.append(error.message));
};
